"""JSON objects whose last member is a long list. The other members form the first line."""

import json
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from ..atomic import atomic_write
from ..provenance import PROVENANCE_KEY, Provenance, embed_checksum

_END = "]}"  # closes the list and the object
_encode = json.JSONEncoder(separators=(",", ":"), check_circular=False).encode


def write_json(
    path: Path, header: dict[str, Any], provenance: Provenance, list_name: str, items: Iterable[Any]
) -> None:
    """Write `header` and `provenance`, then the member `list_name` with one of `items` a line."""
    members = {**header, PROVENANCE_KEY: provenance.to_json_with_placeholder(), list_name: []}
    with atomic_write(path) as temporary:
        with temporary.open("w", encoding="ascii", newline="") as file:
            file.write(_encode(members).removesuffix(_END))
            file.writelines(f"{',' * bool(n)}\n{_encode(item)}" for n, item in enumerate(items))
            file.write(f"\n{_END}\n")
        embed_checksum(temporary)


def read_json_items(path: Path) -> Iterator[Any]:
    with path.open(encoding="ascii") as file:
        next(file)
        yield from (json.loads(line.rstrip(",\n")) for line in file if line != f"{_END}\n")


def read_provenance_json(path: Path) -> Any:
    with path.open("rb") as file:
        return json.loads(file.readline() + _END.encode())[PROVENANCE_KEY]
