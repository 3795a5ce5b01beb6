from __future__ import annotations

import collections.abc
import os
import typing

import numpy
import numpy.typing

__all__: list[str] = [
    "INVALID",
    "SEGMENT_KERNELS",
    "STAIN_NAMES",
    "STAIN_VECTORS",
    "THRESHOLD_METHODS",
    "BlockHistogram",
    "ClassSums",
    "ClusterModel",
    "ClusterOptions",
    "Cutout",
    "Histogram",
    "NoValidPixelsError",
    "ObjectLabels",
    "ObjectOptions",
    "Patch",
    "PixelSample",
    "RegionHierarchy",
    "RegionOptions",
    "SegmentModel",
    "SegmentOptions",
    "Selection",
    "SpotOptions",
    "StackFits",
    "ThresholdOptions",
    "Thresholds",
    "View",
    "binarize",
    "check_selectable",
    "chi2_kernel",
    "class_covariances",
    "cluster",
    "cluster_dense",
    "cluster_sparse",
    "cpu_level",
    "cpu_levels",
    "dcut_eigenpairs",
    "default_threads",
    "estimate_stains",
    "exchange_interrupt_check",
    "find_spots",
    "fit_blocks",
    "fit_segments",
    "fit_thresholds",
    "flatten",
    "format_csv_rows",
    "get_seed_tiling",
    "gray_level_affinity",
    "grow_objects",
    "histogram",
    "load",
    "measure",
    "minimum_cut",
    "nystrom",
    "objects",
    "outlines",
    "profile_loops",
    "regions",
    "search_object_tile",
    "segment",
    "select",
    "separate_stains",
    "set_cpu_level",
    "squared_kernel",
    "tail_pixels",
    "threshold",
    "threshold_stack",
    "wmd_kernel",
]

class NoValidPixelsError(ValueError):
    """
    Every pixel of the image is masked or has no data.
    """

class Selection:
    def __getstate__(self, /) -> bytes: ...
    def __setstate__(self, arg0: bytes) -> None: ...
    @property
    def array(self) -> tuple[int, int, int, bool, bool]: ...
    @property
    def channel(self) -> int | str | None: ...
    @property
    def ignore(self) -> typing.Any: ...

class View:
    def __init__(
        self,
        arg0: numpy.ndarray,
        arg1: bool,
        arg2: typing.SupportsInt | typing.SupportsIndex,
        arg3: bool,
        arg4: bool,
        arg5: typing.Any,
        arg6: numpy.ndarray | None,
        arg7: typing.Any,
        arg8: typing.Any,
    ) -> None: ...
    def allocate_contiguous_labels(self) -> numpy.typing.NDArray[numpy.uint8] | None: ...
    def make_stain_view(
        self, arg0: numpy.ndarray, arg1: typing.SupportsInt | typing.SupportsIndex
    ) -> View: ...
    @property
    def mask(self) -> typing.Any: ...
    @property
    def pixels(self) -> typing.Any: ...
    @property
    def shape(self) -> tuple: ...

class ClusterModel:
    def __getstate__(self, /) -> tuple: ...
    def __setstate__(self, arg0: tuple) -> None: ...
    def predict(
        self, arg0: numpy.ndarray, arg1: typing.SupportsInt | typing.SupportsIndex
    ) -> numpy.ndarray: ...
    def transform(
        self, arg0: numpy.ndarray, arg1: typing.SupportsInt | typing.SupportsIndex
    ) -> numpy.ndarray: ...
    @property
    def clusters(self) -> int: ...
    @property
    def eigenvalues(self) -> list[float]: ...
    @property
    def sigma(self) -> float: ...

class ClusterOptions:
    def __init__(self) -> None: ...
    @property
    def clusters(self) -> int: ...
    @clusters.setter
    def clusters(self, arg0: typing.SupportsInt | typing.SupportsIndex) -> None: ...
    @property
    def gamma(self) -> float | None: ...
    @gamma.setter
    def gamma(self, arg0: typing.SupportsFloat | typing.SupportsIndex | None) -> None: ...
    @property
    def landmarks(self) -> int | None: ...
    @landmarks.setter
    def landmarks(self, arg0: typing.SupportsInt | typing.SupportsIndex | None) -> None: ...
    @property
    def neighbors(self) -> int | None: ...
    @neighbors.setter
    def neighbors(self, arg0: typing.SupportsInt | typing.SupportsIndex | None) -> None: ...
    @property
    def regularization(self) -> float | None: ...
    @regularization.setter
    def regularization(self, arg0: typing.SupportsFloat | typing.SupportsIndex | None) -> None: ...
    @property
    def seed(self) -> int: ...
    @seed.setter
    def seed(self, arg0: typing.SupportsInt | typing.SupportsIndex) -> None: ...
    @property
    def sigma(self) -> float | None: ...
    @sigma.setter
    def sigma(self, arg0: typing.SupportsFloat | typing.SupportsIndex | None) -> None: ...
    @property
    def threads(self) -> int: ...
    @threads.setter
    def threads(self, arg0: typing.SupportsInt | typing.SupportsIndex) -> None: ...

class RegionOptions:
    def __init__(self) -> None: ...
    def validate(self) -> None: ...
    @property
    def count(self) -> int | None: ...
    @count.setter
    def count(self, arg0: typing.SupportsInt | typing.SupportsIndex | None) -> None: ...
    @property
    def scale(self) -> float | None: ...
    @scale.setter
    def scale(self, arg0: typing.SupportsFloat | typing.SupportsIndex | None) -> None: ...
    @property
    def threads(self) -> int: ...
    @threads.setter
    def threads(self, arg0: typing.SupportsInt | typing.SupportsIndex) -> None: ...

class RegionHierarchy:
    def __getstate__(self, /) -> tuple: ...
    def __setstate__(self, arg0: tuple) -> None: ...
    def boundaries(self) -> numpy.typing.NDArray[numpy.float32]: ...
    def cut(
        self, arg0: RegionOptions
    ) -> tuple[
        numpy.typing.NDArray[numpy.int32], numpy.typing.NDArray[numpy.int64], RegionHierarchy
    ]: ...
    @property
    def max_count(self) -> int: ...
    @property
    def min_count(self) -> int: ...

class Patch:
    def __init__(
        self,
        arg0: View,
        arg1: View,
        arg2: View,
        arg3: collections.abc.Sequence[typing.SupportsInt | typing.SupportsIndex],
        arg4: collections.abc.Sequence[typing.SupportsInt | typing.SupportsIndex],
    ) -> None: ...

class ClassSums:
    def __add__(self, arg0: ClassSums) -> ClassSums: ...
    def __getstate__(self, /) -> tuple[list[int], list[float]]: ...
    def __setstate__(
        self,
        arg0: tuple[
            collections.abc.Sequence[typing.SupportsInt | typing.SupportsIndex],
            collections.abc.Sequence[typing.SupportsFloat | typing.SupportsIndex],
        ],
    ) -> None: ...
    def compute_means(self) -> list[float]: ...
    @property
    def counts(self) -> list[int]: ...

class SegmentOptions:
    refine: bool
    unit_rows: bool
    def __init__(self) -> None: ...
    def validate(self) -> None: ...
    @property
    def classes(self) -> int | None: ...
    @classes.setter
    def classes(self, arg0: typing.SupportsInt | typing.SupportsIndex | None) -> None: ...
    @property
    def eigenvectors(self) -> int | None: ...
    @eigenvectors.setter
    def eigenvectors(self, arg0: typing.SupportsInt | typing.SupportsIndex | None) -> None: ...
    @property
    def landmarks(self) -> int: ...
    @landmarks.setter
    def landmarks(self, arg0: typing.SupportsInt | typing.SupportsIndex) -> None: ...
    @property
    def partition_classes(self) -> int | None: ...
    @partition_classes.setter
    def partition_classes(self, arg0: typing.SupportsInt | typing.SupportsIndex | None) -> None: ...
    @property
    def position_weight(self) -> float: ...
    @position_weight.setter
    def position_weight(self, arg0: typing.SupportsFloat | typing.SupportsIndex) -> None: ...
    @property
    def regularization(self) -> float: ...
    @regularization.setter
    def regularization(self, arg0: typing.SupportsFloat | typing.SupportsIndex) -> None: ...
    @property
    def samples(self) -> int: ...
    @samples.setter
    def samples(self, arg0: typing.SupportsInt | typing.SupportsIndex) -> None: ...
    @property
    def seed(self) -> int: ...
    @seed.setter
    def seed(self, arg0: typing.SupportsInt | typing.SupportsIndex) -> None: ...
    @property
    def spacing(self) -> list[float]: ...
    @spacing.setter
    def spacing(
        self, arg0: collections.abc.Sequence[typing.SupportsFloat | typing.SupportsIndex]
    ) -> None: ...
    @property
    def threads(self) -> int: ...
    @threads.setter
    def threads(self, arg0: typing.SupportsInt | typing.SupportsIndex) -> None: ...
    @property
    def variance_floor(self) -> float: ...
    @variance_floor.setter
    def variance_floor(self, arg0: typing.SupportsFloat | typing.SupportsIndex) -> None: ...
    @property
    def width(self) -> float | None: ...
    @width.setter
    def width(self, arg0: typing.SupportsFloat | typing.SupportsIndex | None) -> None: ...

class SegmentModel:
    def __getstate__(self, /) -> bytes: ...
    def __setstate__(self, arg0: bytes) -> None: ...
    def apply(
        self, arg0: Patch, arg1: numpy.ndarray, arg2: typing.SupportsInt | typing.SupportsIndex
    ) -> None: ...
    def embed(
        self, arg0: Patch, arg1: typing.SupportsInt | typing.SupportsIndex
    ) -> numpy.typing.NDArray[numpy.float32]: ...
    def recluster(
        self,
        arg0: Patch,
        arg1: typing.SupportsInt | typing.SupportsIndex,
        arg2: typing.SupportsInt | typing.SupportsIndex,
    ) -> tuple[SegmentModel, numpy.typing.NDArray[numpy.uint8], list[int], list[float]]: ...
    def recluster_sample(
        self,
        arg0: PixelSample,
        arg1: typing.SupportsInt | typing.SupportsIndex,
        arg2: typing.SupportsInt | typing.SupportsIndex,
    ) -> SegmentModel: ...
    def save(self, arg0: os.PathLike | str | bytes) -> None: ...
    def serialize(self) -> bytes: ...
    def sum_classes(
        self, arg0: View, arg1: View, arg2: typing.SupportsInt | typing.SupportsIndex
    ) -> ClassSums: ...
    @property
    def classes(self) -> int: ...
    @property
    def eigenvalues(self) -> list[float]: ...
    @property
    def embedding_size(self) -> int: ...
    @property
    def halo(self) -> list[int] | None: ...
    @property
    def kernel(self) -> str: ...
    @property
    def numbers(self) -> list[int]: ...
    @property
    def rgb(self) -> bool: ...
    @property
    def seeded(self) -> bool: ...
    @property
    def selection(self) -> Selection: ...

class PixelSample:
    MAX_IMAGES: typing.ClassVar[int] = 512
    @staticmethod
    def get_alignment(
        arg0: collections.abc.Sequence[typing.SupportsInt | typing.SupportsIndex],
        arg1: typing.SupportsInt | typing.SupportsIndex,
    ) -> list[int]: ...
    def __add__(self, arg0: PixelSample) -> PixelSample: ...
    def __getstate__(self, /) -> bytes: ...
    def __init__(
        self,
        arg0: Patch,
        arg1: typing.SupportsInt | typing.SupportsIndex,
        arg2: typing.SupportsInt | typing.SupportsIndex,
    ) -> None: ...
    def __setstate__(self, arg0: bytes) -> None: ...
    def fit(self, arg0: SegmentOptions) -> SegmentModel: ...

class Histogram:
    def __add__(self, arg0: Histogram) -> Histogram: ...
    def __getstate__(
        self, /
    ) -> tuple[
        numpy.typing.NDArray[numpy.float64],
        str,
        bool,
        numpy.typing.NDArray[numpy.uint64],
        int,
        numpy.typing.NDArray[numpy.uint64],
        typing.Any,
        Selection,
        int,
        numpy.typing.NDArray[numpy.uint64],
        int,
        float,
    ]: ...
    def __init__(self, arg0: numpy.ndarray, arg1: collections.abc.Sequence) -> None: ...
    def __setstate__(self, arg0: tuple) -> None: ...
    @property
    def counts(self) -> numpy.typing.NDArray[numpy.uint64]: ...
    @property
    def dtype(self) -> str: ...
    @property
    def flattening(self) -> typing.Any: ...
    @property
    def levels(self) -> list: ...

class BlockHistogram:
    @staticmethod
    def alignment(
        arg0: collections.abc.Sequence[typing.SupportsInt | typing.SupportsIndex],
    ) -> list[int]: ...
    def __add__(self, arg0: BlockHistogram) -> BlockHistogram: ...
    def __getstate__(
        self, /
    ) -> tuple[
        Histogram,
        list[int],
        numpy.typing.NDArray[numpy.uint64],
        numpy.typing.NDArray[numpy.uint8],
        typing.Annotated[list[Histogram], "FixedSize(4)"],
    ]: ...
    def __init__(
        self,
        arg0: View,
        arg1: collections.abc.Sequence[typing.SupportsInt | typing.SupportsIndex],
        arg2: collections.abc.Sequence[typing.SupportsInt | typing.SupportsIndex],
        arg3: typing.SupportsInt | typing.SupportsIndex | None,
        arg4: tuple[
            typing.SupportsFloat | typing.SupportsIndex, typing.SupportsFloat | typing.SupportsIndex
        ]
        | None,
    ) -> None: ...
    def __setstate__(self, arg0: tuple) -> None: ...
    def finish(self, arg0: collections.abc.Callable) -> Histogram: ...
    @property
    def counted(self) -> Histogram: ...

class Thresholds:
    def __getstate__(self, /) -> typing.Any: ...
    def __init__(
        self, arg0: collections.abc.Sequence, arg1: typing.Any, arg2: typing.Any
    ) -> None: ...
    def __setstate__(self, arg0: typing.Any) -> None: ...
    def apply(
        self, arg0: View, arg1: numpy.ndarray, arg2: typing.SupportsInt | typing.SupportsIndex
    ) -> None: ...
    def save(self, arg0: os.PathLike | str | bytes) -> None: ...
    def serialize(self) -> bytes: ...
    @property
    def flattening(self) -> typing.Any: ...
    @property
    def selection(self) -> Selection: ...
    @property
    def units(self) -> typing.Any: ...
    @property
    def values(self) -> list: ...

class ThresholdOptions:
    def __init__(self) -> None: ...
    def validate(self) -> None: ...
    @property
    def classes(self) -> int | None: ...
    @classes.setter
    def classes(self, arg0: typing.SupportsInt | typing.SupportsIndex | None) -> None: ...
    @property
    def threads(self) -> int: ...
    @threads.setter
    def threads(self, arg0: typing.SupportsInt | typing.SupportsIndex) -> None: ...

class StackFits:
    def get_errors(self) -> dict: ...
    def get_fit(
        self, arg0: typing.SupportsInt | typing.SupportsIndex
    ) -> tuple[Thresholds, list[int], str]: ...

class ObjectOptions:
    fill_holes: bool | None
    split: bool
    def __init__(self) -> None: ...
    def validate(self) -> None: ...
    @property
    def diameter(self) -> float | None: ...
    @diameter.setter
    def diameter(self, arg0: typing.SupportsFloat | typing.SupportsIndex | None) -> None: ...
    @property
    def max_size(self) -> float | None: ...
    @max_size.setter
    def max_size(self, arg0: typing.SupportsFloat | typing.SupportsIndex | None) -> None: ...
    @property
    def min_score(self) -> float: ...
    @min_score.setter
    def min_score(self, arg0: typing.SupportsFloat | typing.SupportsIndex) -> None: ...
    @property
    def min_size(self) -> float | None: ...
    @min_size.setter
    def min_size(self, arg0: typing.SupportsFloat | typing.SupportsIndex | None) -> None: ...
    @property
    def spacing(self) -> list[float]: ...
    @spacing.setter
    def spacing(
        self, arg0: collections.abc.Sequence[typing.SupportsFloat | typing.SupportsIndex]
    ) -> None: ...
    @property
    def threads(self) -> int: ...
    @threads.setter
    def threads(self, arg0: typing.SupportsInt | typing.SupportsIndex) -> None: ...

class ObjectLabels:
    def __getstate__(self, /) -> tuple: ...
    def __setstate__(self, arg0: tuple) -> None: ...
    def list_runs(
        self,
        arg0: collections.abc.Sequence[typing.SupportsInt | typing.SupportsIndex],
        arg1: collections.abc.Sequence[typing.SupportsInt | typing.SupportsIndex],
    ) -> numpy.ndarray: ...
    def rasterize(
        self, arg0: typing.SupportsInt | typing.SupportsIndex
    ) -> numpy.typing.NDArray[numpy.int32]: ...

class Cutout:
    def refine(
        self,
        arg0: View,
        arg1: numpy.ndarray,
        arg2: numpy.ndarray,
        arg3: typing.SupportsInt | typing.SupportsIndex,
    ) -> tuple[numpy.ndarray, Cutout]: ...

class SpotOptions:
    def __init__(self) -> None: ...
    def validate(self) -> None: ...
    @property
    def min_snr(self) -> float | None: ...
    @min_snr.setter
    def min_snr(self, arg0: typing.SupportsFloat | typing.SupportsIndex | None) -> None: ...
    @property
    def sigma(self) -> float | None: ...
    @sigma.setter
    def sigma(self, arg0: typing.SupportsFloat | typing.SupportsIndex | None) -> None: ...
    @property
    def spacing(self) -> list[float]: ...
    @spacing.setter
    def spacing(
        self, arg0: collections.abc.Sequence[typing.SupportsFloat | typing.SupportsIndex]
    ) -> None: ...
    @property
    def threads(self) -> int: ...
    @threads.setter
    def threads(self, arg0: typing.SupportsInt | typing.SupportsIndex) -> None: ...

def binarize(
    arg0: View, arg1: typing.SupportsInt | typing.SupportsIndex
) -> tuple[numpy.ndarray, int, int]: ...
def check_selectable(arg0: View) -> None: ...
def chi2_kernel(
    arg0: typing.Annotated[numpy.typing.ArrayLike, numpy.float64],
    arg1: collections.abc.Sequence[typing.SupportsInt | typing.SupportsIndex],
    arg2: typing.SupportsFloat | typing.SupportsIndex,
) -> numpy.typing.NDArray[numpy.float64]: ...
def class_covariances(
    arg0: typing.Annotated[numpy.typing.ArrayLike, numpy.float64],
    arg1: collections.abc.Sequence[typing.SupportsInt | typing.SupportsIndex],
) -> list: ...
def cluster(
    arg0: numpy.ndarray, arg1: ClusterOptions
) -> tuple[numpy.typing.NDArray[numpy.int32], ClusterModel]: ...
def cluster_dense(
    arg0: typing.Annotated[numpy.typing.ArrayLike, numpy.float64], arg1: ClusterOptions
) -> tuple[
    numpy.typing.NDArray[numpy.int32], int, list[float], numpy.typing.NDArray[numpy.float32]
]: ...
def cluster_sparse(
    arg0: typing.Annotated[numpy.typing.ArrayLike, numpy.float64],
    arg1: numpy.ndarray,
    arg2: numpy.ndarray,
    arg3: ClusterOptions,
) -> tuple[
    numpy.typing.NDArray[numpy.int32], int, list[float], numpy.typing.NDArray[numpy.float32]
]: ...
def cpu_level() -> str:
    """
    Return the active instruction set: baseline, avx2 or avx512.
    """

def cpu_levels() -> list[str]:
    """
    Return the instruction sets that this build can run on this CPU, in ascending order.
    """

def dcut_eigenpairs(
    arg0: numpy.ndarray,
    arg1: typing.SupportsInt | typing.SupportsIndex,
    arg2: typing.SupportsFloat | typing.SupportsIndex | None,
) -> tuple[numpy.typing.NDArray[numpy.float64], numpy.typing.NDArray[numpy.float64]]: ...
def default_threads() -> int:
    """
    Return the default thread count: the minimum of OMP_NUM_THREADS, the usable cores
    and a container's CPU quota.
    """

def estimate_stains(
    arg0: View,
    arg1: typing.SupportsFloat | typing.SupportsIndex | None,
    arg2: typing.SupportsInt | typing.SupportsIndex,
) -> tuple[
    typing.Annotated[list[typing.Annotated[list[float], "FixedSize(3)"]], "FixedSize(2)"], int
]: ...
def exchange_interrupt_check(check: typing.Any) -> typing.Any: ...
@typing.overload
def find_spots(
    arg0: View, arg1: SpotOptions
) -> tuple[numpy.typing.NDArray[numpy.float64], dict]: ...
@typing.overload
def find_spots(
    arg0: collections.abc.Sequence[typing.SupportsInt | typing.SupportsIndex],
    arg1: collections.abc.Callable,
    arg2: SpotOptions,
) -> tuple[numpy.typing.NDArray[numpy.float64], dict]: ...
def fit_blocks(
    arg0: BlockHistogram, arg1: collections.abc.Callable, arg2: ThresholdOptions
) -> tuple[Thresholds, list[int], str]: ...
def fit_segments(arg0: collections.abc.Sequence[Patch], arg1: SegmentOptions) -> SegmentModel: ...
def fit_thresholds(
    arg0: Histogram, arg1: ThresholdOptions
) -> tuple[Thresholds, list[int], str]: ...
def flatten(
    arg0: View, arg1: bool | str, arg2: typing.SupportsInt | typing.SupportsIndex
) -> numpy.ndarray: ...
def format_csv_rows(arg0: collections.abc.Sequence[numpy.ndarray]) -> str: ...
def get_seed_tiling(arg0: typing.SupportsInt | typing.SupportsIndex) -> tuple[int, int]: ...
def gray_level_affinity(
    arg0: numpy.ndarray,
    arg1: numpy.ndarray,
    arg2: typing.SupportsFloat | typing.SupportsIndex | None,
) -> numpy.typing.NDArray[numpy.float64]: ...
def grow_objects(
    arg0: View,
    arg1: typing.Any,
    arg2: typing.SupportsFloat | typing.SupportsIndex | None,
    arg3: bool | None,
    arg4: collections.abc.Sequence[typing.SupportsFloat | typing.SupportsIndex],
    arg5: typing.SupportsInt | typing.SupportsIndex,
) -> tuple[numpy.typing.NDArray[numpy.int32], bool]: ...
def histogram(
    arg0: View,
    arg1: typing.SupportsInt | typing.SupportsIndex | None,
    arg2: tuple[
        typing.SupportsFloat | typing.SupportsIndex, typing.SupportsFloat | typing.SupportsIndex
    ]
    | None,
    arg3: bool | str,
    arg4: typing.SupportsInt | typing.SupportsIndex,
) -> Histogram: ...
def load(arg0: os.PathLike | str | bytes) -> Thresholds | SegmentModel: ...
def measure(
    arg0: tuple,
    arg1: collections.abc.Sequence[tuple],
    arg2: collections.abc.Sequence[typing.SupportsFloat | typing.SupportsIndex],
    arg3: typing.SupportsInt | typing.SupportsIndex,
    arg4: typing.SupportsInt | typing.SupportsIndex,
    arg5: collections.abc.Sequence[str],
    arg6: tuple | None,
    arg7: typing.SupportsInt | typing.SupportsIndex,
) -> dict: ...
def minimum_cut(
    arg0: typing.Annotated[numpy.typing.ArrayLike, numpy.int16], arg1: numpy.ndarray
) -> numpy.typing.NDArray[numpy.uint8]: ...
def nystrom(
    arg0: typing.Annotated[numpy.typing.ArrayLike, numpy.float64],
    arg1: collections.abc.Sequence[typing.SupportsInt | typing.SupportsIndex],
    arg2: typing.SupportsInt | typing.SupportsIndex,
    arg3: typing.SupportsFloat | typing.SupportsIndex,
) -> tuple[list[float], numpy.typing.NDArray[numpy.float64], bool]: ...
@typing.overload
def objects(
    arg0: View, arg1: tuple, arg2: ObjectOptions
) -> tuple[ObjectLabels, dict, bool, float | None]: ...
@typing.overload
def objects(
    arg0: tuple, arg1: tuple, arg2: ObjectOptions
) -> tuple[ObjectLabels, dict, bool, float | None]: ...
def outlines(
    arg0: tuple,
    arg1: typing.SupportsInt | typing.SupportsIndex,
    arg2: typing.SupportsInt | typing.SupportsIndex,
) -> tuple[
    numpy.typing.NDArray[numpy.uint64],
    numpy.typing.NDArray[numpy.int64],
    numpy.typing.NDArray[numpy.int64],
    numpy.typing.NDArray[numpy.int64],
    numpy.ndarray,
]: ...
def profile_loops(call: collections.abc.Callable) -> list[list[float]]: ...
def regions(
    arg0: View, arg1: RegionOptions
) -> tuple[
    numpy.typing.NDArray[numpy.int32], numpy.typing.NDArray[numpy.int64], RegionHierarchy
]: ...
def search_object_tile(
    arg0: View, arg1: bytes, arg2: typing.SupportsInt | typing.SupportsIndex
) -> bytes: ...
def segment(
    arg0: Patch, arg1: SegmentOptions
) -> tuple[SegmentModel, numpy.typing.NDArray[numpy.uint8], list[int], list[float]]: ...
def select(
    arg0: View,
    arg1: typing.Annotated[
        collections.abc.Sequence[typing.SupportsInt | typing.SupportsIndex], "FixedSize(4)"
    ]
    | None,
    arg2: numpy.ndarray,
    arg3: numpy.ndarray,
    arg4: typing.SupportsInt | typing.SupportsIndex,
) -> tuple[numpy.ndarray, Cutout]: ...
def separate_stains(
    arg0: View,
    arg1: collections.abc.Sequence[
        typing.Annotated[
            collections.abc.Sequence[typing.SupportsFloat | typing.SupportsIndex], "FixedSize(3)"
        ]
    ],
    arg2: typing.SupportsInt | typing.SupportsIndex | None,
    arg3: typing.SupportsFloat | typing.SupportsIndex | None,
    arg4: typing.SupportsInt | typing.SupportsIndex,
) -> numpy.typing.NDArray[numpy.float32]: ...
def set_cpu_level(name: str) -> None:
    """
    Select the instruction set for all later calls.

    Parameters
    ----------
    name
        One of `cpu_levels()`.
    """

def squared_kernel(
    arg0: typing.Annotated[numpy.typing.ArrayLike, numpy.float64],
    arg1: collections.abc.Sequence[typing.SupportsInt | typing.SupportsIndex],
    arg2: typing.SupportsFloat | typing.SupportsIndex,
) -> numpy.typing.NDArray[numpy.float64]: ...
def tail_pixels(
    arg0: View,
    arg1: collections.abc.Sequence[typing.SupportsInt | typing.SupportsIndex],
    arg2: collections.abc.Sequence[typing.SupportsInt | typing.SupportsIndex],
    arg3: tuple[
        tuple[
            typing.SupportsInt | typing.SupportsIndex,
            typing.SupportsInt | typing.SupportsIndex,
            typing.SupportsInt | typing.SupportsIndex,
        ],
        tuple[
            typing.SupportsInt | typing.SupportsIndex,
            typing.SupportsInt | typing.SupportsIndex,
            typing.SupportsInt | typing.SupportsIndex,
        ],
        typing.SupportsInt | typing.SupportsIndex,
        bool,
    ],
) -> list[tuple[int, bool]]: ...
def threshold(
    arg0: View, arg1: ThresholdOptions, arg2: numpy.ndarray
) -> tuple[Thresholds, list[int], str]: ...
def threshold_stack(arg0: View, arg1: ThresholdOptions, arg2: numpy.ndarray) -> StackFits: ...
def wmd_kernel(
    arg0: typing.Annotated[numpy.typing.ArrayLike, numpy.float64],
    arg1: collections.abc.Sequence[typing.SupportsInt | typing.SupportsIndex],
    arg2: collections.abc.Sequence[typing.SupportsInt | typing.SupportsIndex],
    arg3: bool,
) -> numpy.typing.NDArray[numpy.float64]: ...

INVALID: int = 255
SEGMENT_KERNELS: tuple = ("wmd", "mahalanobis", "chi2", "contour", "squared", "wmd_inner")
STAIN_NAMES: tuple = ("hematoxylin", "eosin", "dab")
STAIN_VECTORS: tuple = ([0.65, 0.7, 0.29], [0.07, 0.99, 0.11], [0.27, 0.57, 0.78])
THRESHOLD_METHODS: tuple = (
    "auto",
    "dcut",
    "otsu",
    "kapur",
    "kittler",
    "tao",
    "li",
    "triangle",
    "association",
)
