"""Support for what users stored with versions 0.1.0 and 0.2.0."""

import importlib
import sys
from types import ModuleType

#: The modules that old pickles name and that no longer exist. Their parent packages are listed
#: too, because importing a module imports those first.
_MOVED_MODULES = """
    _applied _cluster _histogram _lazy _lazy.blocks _picture _regions _segments _thresholds
    _base _base.picture _blocks _blocks.arrays files files.part files.strokes
    _batch.item _batch.job _batch.settings _batch.sources _batch.stack
    _verbs _verbs.binarize _verbs.cluster _verbs.histogram _verbs.objects _verbs.outlines
    _verbs.regions _verbs.segment _verbs.segment_source _verbs.select _verbs.threshold
"""


class _MovedModule(ModuleType):
    def __getattr__(self, name: str) -> object:
        if name.startswith("__"):
            raise AttributeError(name)
        return importlib.import_module(".pickles", __package__).find_global(self.__name__, name)


def register_moved_modules() -> None:
    """Make the old modules importable for `pickle.load`. This imports nothing."""
    for name in _MOVED_MODULES.split():
        sys.modules[f"spectralcut.{name}"] = _MovedModule(f"spectralcut.{name}")
