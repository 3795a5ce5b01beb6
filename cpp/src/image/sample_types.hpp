#pragma once

#include <cmath>
#include <cstdint>
#include <limits>
#include <optional>

#include "spectralcut/image_view.hpp"

namespace spectralcut {

/// Calls `function` with a zero of the C++ type that pixels of `type` are read as.
/// Booleans are read as the bytes 0 and 1, and half floats as floats.
template <class Function>
auto visit_sample_type(PixelType type, Function&& function) {
  switch (type) {
    case PixelType::int8:
      return function(std::int8_t{});
    case PixelType::uint16:
      return function(std::uint16_t{});
    case PixelType::int16:
      return function(std::int16_t{});
    case PixelType::uint32:
      return function(std::uint32_t{});
    case PixelType::int32:
      return function(std::int32_t{});
    case PixelType::uint64:
      return function(std::uint64_t{});
    case PixelType::int64:
      return function(std::int64_t{});
    case PixelType::float16:
    case PixelType::float32:
      return function(float{});
    case PixelType::float64:
      return function(double{});
    default:
      return function(std::uint8_t{});
  }
}

/// True if intensities of types `a` and `b` are comparable. 8-bit, 16-bit and floating-point images
/// each have a conventional scale; wider integers can hold any other integer type.
inline bool have_same_units(PixelType a, PixelType b) {
  if (is_float(a) || is_float(b)) return is_float(a) == is_float(b);
  if (a == PixelType::boolean || b == PixelType::boolean) return a == b;
  return size_of(a) == size_of(b) || size_of(a) > 2 || size_of(b) > 2;
}

/// Returns the spacing of half floats near the finite `value`.
inline double get_half_float_spacing(double value) {
  return std::ldexp(1.0, std::ilogb(std::fmax(std::abs(value), 0x1p-14)) - 10);
}

/// Returns the largest finite T that does not exceed `value`, if there is one.
template <class T>
std::optional<T> floor_to(const Value& value) {
  using Limits = std::numeric_limits<T>;
  if (std::isnan(value.as<double>()) || value < Limits::lowest()) return std::nullopt;
  if (!(value < Limits::max())) return Limits::max();
  const T converted = value.as<T>();
  if (!(value < converted)) return converted;
  if constexpr (std::is_floating_point_v<T>) {
    return std::nextafter(converted, Limits::lowest());
  } else {
    return static_cast<T>(converted - 1);
  }
}

}  // namespace spectralcut
