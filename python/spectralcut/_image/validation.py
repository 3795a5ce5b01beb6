"""Type checks that return an argument as a built-in type. The C++ core validates the values."""

import os
from collections.abc import Callable
from numbers import Real
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike, NDArray


def create_type_error(name: str, expected: str, value: object) -> TypeError:
    return TypeError(f"{name} must be {expected}, got {type(value).__name__} {value!r:.40}")


def check_integer(name: str, value: object, bits: int = 32) -> int:
    if not isinstance(value, (int, np.integer)) or isinstance(value, bool):
        raise create_type_error(name, "an integer", value)
    if int(value).bit_length() >= bits:
        raise ValueError(f"{name} must be below 2**{bits - 1} in size, got {value}")
    return int(value)


def check_number(name: str, value: object) -> float:
    """Integers stay integers, because a float would round 64-bit pixel values."""
    if isinstance(value, (int, np.integer, np.bool_)):
        return int(value)
    if not isinstance(value, Real):
        raise create_type_error(name, "a number", value)
    return float(value)


def check_numbers(name: str, values: object) -> list[float]:
    """Return `values`, a number or a flat sequence of numbers, as a list."""
    array = np.array(values, object, ndmin=1)
    if array.ndim != 1:
        raise ValueError(f"{name} must be a flat sequence of numbers, got shape {array.shape}")
    return [check_number(name, value) for value in array]


def check_real_array(name: str, values: ArrayLike) -> NDArray[Any]:
    array = np.asarray(values)
    if array.dtype.kind not in "buif":
        raise create_type_error(name, "an array of real numbers", values)
    return array


def check_pair(name: str, value: object) -> tuple[object, object]:
    if not isinstance(value, (tuple, list, np.ndarray)):
        raise create_type_error(name, "a pair (low, high)", value)
    if len(value) != 2:
        raise ValueError(f"{name} must be a pair (low, high), got {len(value)} values")
    return value[0], value[1]


def check_flag(name: str, value: object) -> bool:
    if not isinstance(value, (bool, np.bool_)):
        raise create_type_error(name, "True or False", value)
    return bool(value)


def check_text(name: str, value: object) -> str:
    if not isinstance(value, str):
        raise create_type_error(name, "a string", value)
    return value


def check_path(value: object) -> str | os.PathLike[str]:
    if not isinstance(value, (str, os.PathLike)):
        raise create_type_error("path", "a str or a Path", value)
    return value


def check_optional[T](check: Callable[[str, object], T], name: str, value: object) -> T | None:
    return None if value is None else check(name, value)


def check_class_count(value: int | Literal["auto"]) -> int | None:
    """Return None for "auto", which makes the core choose the number of classes."""
    if not isinstance(value, str):
        return check_integer("classes", value)
    if value != "auto":
        raise ValueError(f"classes must be an integer or 'auto', got {value!r}")
    return None


def check_thread_count(value: int | None) -> int:
    """Return 0 for None, which selects the core's default thread count."""
    return 0 if value is None else check_integer("threads", value)
