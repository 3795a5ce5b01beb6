"""The interface through which batches and the command line run any operation."""

import importlib
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any, ClassVar, NamedTuple, Protocol

from .. import _core
from .._image.input import ImageInput
from .._image.validation import check_thread_count
from .native import create_native_options
from .options import get_declarations
from .registry import OPERATIONS

#: Values that JSON can hold, by the names of the columns of results.csv.
type Statistics = dict[str, Any]


class Result(Protocol):
    """What an operation returns. A result of `LabelKind.INSTANCES` also has a `table`."""

    @property
    def labels(self) -> Any: ...


class Operation[Options, R: Result](ABC):
    """A stateless adapter from an image and options to labels."""

    name: ClassVar[str]  #: the key in `OPERATIONS`
    statistic_names: ClassVar[tuple[str, ...]]  #: the keys that `get_statistics` always returns
    max_spatial_ndim: ClassVar[int | None] = 2  #: None for any number of axes
    converts_to_luma: ClassVar[bool] = False  #: see `resolve_layout`
    native_options_type: ClassVar[type | None] = None

    def __init__(self) -> None:
        self.options_type: type[Options] = OPERATIONS[self.name].options_type
        self.label_kind = OPERATIONS[self.name].label_kind
        self.option_names = tuple(get_declarations(OPERATIONS[self.name].options_type))

    def create_options(self, values: Mapping[str, Any], threads: int | None = None) -> Options:
        """Validate `values` and `threads` without an image, and return the options."""
        for name in values:
            if name not in self.option_names:
                known = ", ".join(sorted(self.option_names)) or "none"
                raise TypeError(f"{self.name} has no option {name!r}; it has {known}")
        options = self.options_type(**values)
        check_thread_count(threads)
        if self.native_options_type:
            create_native_options(self.native_options_type, options, threads)
        return options

    @abstractmethod
    def run(self, image: ImageInput, options: Options, threads: int | None) -> R: ...

    @abstractmethod
    def get_statistics(self, result: R, count_pixels: bool = True) -> Statistics:
        """Summarize `result`. For classes, "counts" has an entry for each label up to the highest.

        Without `count_pixels` those entries are 0, so that lazy labels are not computed.
        """

    def find_streaming_blocker(self, options: Options) -> str | None:
        """Return the name of what needs the whole image in memory, or None if nothing does."""
        return self.name

    def __reduce__(self) -> tuple[Any, ...]:
        return get_operation, (self.name,)


class FitInfo(NamedTuple):
    """What a batch needs to know about a fit."""

    content: bytes  #: of the file that `save` writes
    selection: _core.Selection  #: the channel and array layout of the fitted image
    streaming_blocker: str | None  #: see `Operation.find_streaming_blocker`
    is_seeded: bool = False  #: its labels are the strokes' numbers, not ordered by intensity


class SupportsSharedFit[Options, R: Result, State, Fit](Operation[Options, R]):
    """An operation that can make one fit for many inputs. Their `State`s add up with `+`."""

    fit_type: type[Fit]
    max_fit_inputs: ClassVar[int | None] = None  #: more inputs than this must be subsampled
    requires_same_channels: ClassVar[bool] = False  #: inputs must agree in more than their dtype

    def find_sharing_blocker(self, options: Options) -> str | None:
        """Return the reason why `options` rule out a shared fit, or None."""
        return None

    def get_explicit_fit(self, options: Options) -> Fit | None:
        """Return the fit that `options` spell out, if they do."""
        return None

    def resolve_options(
        self, options: Options, map_sample: Callable[[Callable[[R], Any]], Iterable[Any]]
    ) -> Options:
        """Decide the options on which all inputs must agree before `accumulate`.

        `map_sample(function)` runs the operation on a sample of the inputs, and yields
        `function(result)` or an exception for each. `function` must be picklable.
        """
        return options

    @abstractmethod
    def accumulate(
        self, images: list[ImageInput], options: Options, index: int, input_count: int, threads: int
    ) -> State:
        """Return the contribution of input `index` of `input_count`, which consists of `images`."""

    @abstractmethod
    def fit(self, state: State, options: Options, threads: int) -> Fit: ...

    @abstractmethod
    def apply_fit(self, fit: Fit, image: ImageInput, threads: int) -> R:
        """Label `image`, whose `channel_axis` option must be its resolved `Layout`."""

    @abstractmethod
    def inspect_fit(self, fit: Fit) -> FitInfo: ...


class SupportsSeeds[Options, Fit](ABC):
    """An operation with the options `seeds` and `example`, from which a batch makes a fit."""

    @abstractmethod
    def fit_seeds(
        self, examples: list[tuple[ImageInput, Any]], options: Options, threads: int | None
    ) -> Fit:
        """Fit to pairs of an image and its seeds, which may be None."""


class SupportsTiles[Options, R: Result](ABC):
    """An operation that can process many small images in one call to the core."""

    @abstractmethod
    def can_run_tiles(self, options: Options) -> bool: ...

    @abstractmethod
    def run_tiles(
        self, tiles: ImageInput, options: Options, threads: int
    ) -> tuple[Iterator[R], dict[int, ValueError]]:
        """Return a result for each index of the first axis, and the errors by index."""


def get_operation(name: str) -> Operation[Any, Any]:
    """Import and return the operation that is registered as `name`."""
    if name not in OPERATIONS:
        raise ValueError(f"operation must be one of {', '.join(OPERATIONS)}, got {name!r}")
    operation: Operation[Any, Any] = importlib.import_module(f".{name}", __package__).OPERATION
    return operation
