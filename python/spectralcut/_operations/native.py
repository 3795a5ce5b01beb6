"""Conversions between Python values and the objects of the C++ core."""

from collections.abc import Callable
from typing import Any

import numpy as np

from .._image import validation
from .._image.validation import check_number, check_optional, check_pair
from .options import ValueType, get_declarations


def check_range(name: str, value: object) -> tuple[float, float]:
    low, high = check_pair(name, value)
    return check_number(name, low), check_number(name, high)


def _check_bounds(name: str, value: object) -> tuple[float | None, ...]:
    return tuple(check_optional(check_number, name, end) for end in check_pair(name, value))


def _check_random_seed(name: str, value: object) -> int:
    if (seed := validation.check_integer(name, value, bits=65)) < 0:
        raise ValueError(f"{name} must not be negative, got {seed}")
    return seed


def check_boolean_or_polarity(name: str, value: object) -> bool | str:
    if not isinstance(value, (str, bool, np.bool_)):
        raise validation.create_type_error(name, "True, False, 'dark' or 'bright'", value)
    return value if isinstance(value, str) else bool(value)


_CHECKS: dict[ValueType, Callable[[str, Any], object]] = {
    ValueType.BOOLEAN: validation.check_flag,
    ValueType.INTEGER: validation.check_integer,
    ValueType.NUMBER: check_number,
    ValueType.TEXT: validation.check_text,
    ValueType.NUMBERS: validation.check_numbers,
    ValueType.RANGE: check_range,
    ValueType.BOUNDS: _check_bounds,
    ValueType.CLASS_COUNT: lambda _, value: validation.check_class_count(value),
    ValueType.RANDOM_SEED: _check_random_seed,
    ValueType.BOOLEAN_OR_CHOICE: check_boolean_or_polarity,
}


def create_native_options[T](native_type: type[T], options: Any, threads: int | None) -> T:
    """Copy the fields of `options` into the core's `native_type`, checking types and values."""
    native: Any = native_type()
    options_type = options.__class__
    declarations = get_declarations(options_type)
    for name, value in vars(options).items():
        if value is not getattr(options_type, name) and declarations[name].is_native:
            setattr(native, name, _CHECKS[declarations[name].type](name, value))
    if threads is not None:
        native.threads = validation.check_integer("threads", threads)
    native.validate()
    return native  # type: ignore[no-any-return]


def restore_native[T](native_type: type[T], state: object) -> T:
    """Rebuild a core object from its `__getstate__()`, so that pickles need not name its class."""
    native = native_type.__new__(native_type)
    native.__setstate__(state)  # type: ignore[attr-defined]
    return native
