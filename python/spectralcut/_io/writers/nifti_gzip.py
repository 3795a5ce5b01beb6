"""Compressed NIfTI label images. The provenance is the comment in the gzip header."""

import gzip
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from ..provenance import Provenance, embed_checksum, format_software_field, parse_software_field
from . import LabelPage
from .nifti import encode_labels

_FLAGS_OFFSET, _HEADER_BYTES, _HAS_COMMENT = 3, 10, 0x10  # RFC 1952
_COMMENT_END = b"   \n\0"  # so that the checksum covers all compressed bytes


def write_labels(
    path: Path, pages: Sequence[LabelPage], provenance: Provenance | None, *_: object
) -> None:
    data = bytearray(gzip.compress(encode_labels(*pages[0]), compresslevel=1, mtime=0))
    if provenance:
        data[_FLAGS_OFFSET] = _HAS_COMMENT
        data[_HEADER_BYTES:_HEADER_BYTES] = (
            format_software_field(provenance).encode() + _COMMENT_END
        )
    path.write_bytes(data)
    if provenance:
        embed_checksum(path)


def read_provenance_json(path: Path) -> Any:
    with path.open("rb") as file:
        if file.read(_HEADER_BYTES)[_FLAGS_OFFSET] != _HAS_COMMENT:
            return None
        return parse_software_field(file.readline().decode())


def check_decodable(path: Path) -> None:
    gzip.decompress(path.read_bytes())
