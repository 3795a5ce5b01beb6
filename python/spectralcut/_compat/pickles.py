"""Maps the names and the states in pickles of versions 0.1.0 and 0.2.0 to the present ones."""

import operator
import pkgutil
from collections.abc import Callable
from types import SimpleNamespace
from typing import Any

from .._image.input import ImageInput, ReadOptions

type State = dict[str, Any]


def _upgrade_segments(state: State) -> State:
    if source := state.pop("_source", None):
        options = ReadOptions(source.mask, source.ignore, source.channel_axis, source.channel)
        return {
            **state,
            "_image": ImageInput(source.image, options),
            "_partition": source.partition,
        }
    if "_labels" in state:  # an `AppliedSegments`, which has no image
        return {"model": state["model"], "labels": state["_labels"]}
    return state


def _upgrade_block_mapper(state: State) -> State:
    from .._chunked.arrays import BlockReader

    old, chunks, method = state["reading"], state["chunks"], state["function"].func
    options = ReadOptions(ignore=old.ignore, channel=old.channel)
    return {
        "reader": BlockReader(old.layout, options, tuple(map(sum, chunks))),
        "function": method.__self__._label if method.__name__ == "apply" else method,
        "chunks": chunks,
        "halo": state["depths"] or [0] * len(chunks),
    }


#: For each old class: the present class, and a function from the old attributes to the
#: present ones. Any other name is a public one whose pickles are unchanged.
_MOVED_CLASSES: dict[str, tuple[str, Callable[[State], State]]] = {
    "Histogram": ("spectralcut:Histogram", dict),
    "Regions": ("spectralcut:Regions", dict),
    "SegmentModel": ("spectralcut:SegmentModel", dict),
    "Segments": ("spectralcut:Segments", _upgrade_segments),
    "AppliedSegments": ("spectralcut:Segments", _upgrade_segments),
    "SpectralCut": ("spectralcut:SpectralCut", lambda state: {"gamma": None, **state}),
    "Thresholds": ("spectralcut:Thresholds", dict),
    "ThresholdResult": ("spectralcut:ThresholdResult", dict),
    "AppliedThresholds": ("spectralcut:ThresholdResult", lambda state: {"_counts": None, **state}),
    "_Labeller": ("spectralcut._chunked.arrays:BlockMapper", _upgrade_block_mapper),
}
#: Old names without a present counterpart.
_REPLACEMENTS = {
    "Source": SimpleNamespace,
    "_Reading": SimpleNamespace,
    "_paint": operator.methodcaller("rasterize", 1),
}


def find_global(module: str, name: str) -> object:
    """Return what an old pickle means by `name` in `module`."""
    if module.startswith("spectralcut._batch."):
        return pkgutil.resolve_name(f"{__package__}.batch_items:{name}")
    if name in _MOVED_CLASSES:
        target, upgrade = _MOVED_CLASSES[name]
        return _create_upgrader(pkgutil.resolve_name(target), upgrade)
    return _REPLACEMENTS.get(name) or pkgutil.resolve_name(f"spectralcut:{name}")


def _create_upgrader(target: Any, upgrade: Callable[[State], State]) -> type:
    class Upgrader(target):  # type: ignore[misc]
        """An instance turns into one of `target` as soon as the unpickler initializes it."""

        def __init__(self, *arguments: Any) -> None:
            object.__setattr__(self, "__class__", target)
            target.__init__(self, *arguments)

        def __setstate__(self, state: State) -> None:
            object.__setattr__(self, "__class__", target)
            self.__dict__.update(upgrade(state))

    return Upgrader
