"""Calls native.cpp, which computes features and objects with the library's own code."""

import ctypes
import os
import subprocess
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from .network import Network
from .scenes import GIVEN_POLARITY_DOMAINS

ROOT = Path(__file__).parents[2]
#: In the order of `PixelType`.
PIXEL_TYPES = ["?", "u1", "i1", "u2", "i2", "u4", "i4", "u8", "i8", "f2", "f4", "f8"]
SINK = ctypes.CFUNCTYPE(None, ctypes.POINTER(ctypes.c_float), ctypes.c_int64, ctypes.c_int64)


@dataclass
class Example:
    domain: str
    image: np.ndarray
    labels: np.ndarray
    spacing: tuple[float, float, float] = (1, 1, 1)


class NativeExample(ctypes.Structure):
    _fields_ = (
        ("pixels", ctypes.c_void_p),
        ("pixel_type", ctypes.c_int32),
        ("is_rgb", ctypes.c_int32),
        ("labels", ctypes.c_void_p),
        ("shape", ctypes.c_int64 * 3),
        ("spacing", ctypes.c_double * 3),
    )


class NativeNetwork(ctypes.Structure):
    _fields_ = (("sizes", ctypes.c_int * 3), ("parameters", ctypes.c_void_p))


def build_library() -> Path:
    directory = ROOT / "build" / "object_model"
    subprocess.run(["cmake", "-S", ROOT, "-B", directory, "-DSPECTRALCUT_BENCH=ON"], check=True)
    subprocess.run(
        ["cmake", "--build", directory, f"-j{os.cpu_count()}", "--target", "object_model"],
        check=True,
    )
    return next(directory.rglob("*object_model.so"))


def convert_networks(*networks: Network) -> Any:
    converted = [NativeNetwork(n.sizes, n.parameters.ctypes.data) for n in networks]
    return (NativeNetwork * len(networks))(*converted)


class Library:
    def __init__(self, path: Path) -> None:
        self.library = ctypes.CDLL(str(path))

    def call(self, name: str, example: Example, *arguments: Any) -> np.ndarray:
        image = np.ascontiguousarray(example.image)
        labels = np.ascontiguousarray(example.labels, np.int32)
        native = NativeExample(
            image.ctypes.data,
            PIXEL_TYPES.index(image.dtype.str[1:]),
            image.ndim > labels.ndim,
            labels.ctypes.data,
            (1, *labels.shape)[-3:],
            example.spacing,
        )
        results = []

        def receive(rows: Any, *shape: int) -> None:
            rows = np.ctypeslib.as_array(rows, shape) if shape[0] else np.empty(shape, np.float32)
            results.append(rows.copy())

        getattr(self.library, name)(ctypes.byref(native), *arguments, SINK(receive))
        return results[0]

    def collect_local(self, example: Example, max_level_size: int) -> np.ndarray:
        """Return a row for each candidate: its features, then its IoU with the best true object."""
        return self.call("collect_local", example, ctypes.c_int64(max_level_size))

    def collect_contextual(self, example: Example, local: Network) -> np.ndarray:
        is_bright = ctypes.c_bool(example.domain in GIVEN_POLARITY_DOMAINS)
        return self.call("collect_contextual", example, convert_networks(local), is_bright)

    def find_objects(
        self, example: Example, networks: list[Network], min_score: float = 0.45
    ) -> tuple[np.ndarray, np.ndarray]:
        """Return labels that count in descending score, and those scores."""
        labels = np.zeros(example.labels.shape, np.int32)
        arguments = convert_networks(*networks), ctypes.c_double(min_score), labels.ctypes
        return labels, self.call("paint_objects", example, *arguments)[:, 0]
