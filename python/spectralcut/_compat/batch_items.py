"""The names that a pickled `Item` of versions 0.1.0 and 0.2.0 refers to."""

from typing import Any

from .._batch import items
from .._image.input import ReadOptions
from .._operations.base import get_operation


class Item(items.Item):
    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state, _kept_reason=state.get("_why_kept", ""))
        if make_result := state.get("_make_result"):
            self._recipe = make_result()


class _Tile(items.Item):
    def __setstate__(self, state: tuple[None, dict[str, Any]]) -> None:
        source, result = state[1]["source"], state[1]["result"]
        super().__init__(source, get_operation("threshold").get_statistics(result), result)


class Settings:
    """Holds the pickled attributes."""


class Source(dict[str, Any]):
    """Maps the values of the pickled named tuple to the fields of `BatchInput`."""

    def __new__(cls, *values: Any) -> Source:
        names = "name working_directory array error is_discovered slice_names member"
        source = super().__new__(cls)
        source.update(zip(names.split(), values, strict=False))
        return source


def recompute(settings: Settings, source: Source, threads: int) -> dict[str, Any]:
    """Return the recipe that `Item.result` computes the result from."""
    state, options = vars(settings), dict(vars(settings)["options"])
    recipe = {name: options.pop(name) for name in ReadOptions._fields if name in options}
    recipe |= {n: state[n] for n in ("verb", "fit", "level", "max_pixels") if n in state}
    recipe["extra_masks"] = state.get("later_masks", ())
    return {**recipe, "source": dict(source), "options": options, "threads": threads}
