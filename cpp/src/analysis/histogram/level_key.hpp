// A key encodes a gray level of any type as an unsigned integer with the same order. The keys of
// integer levels also preserve differences.
#pragma once

#include <cstdint>

#include "core/vector_math.hpp"
#include "spectralcut/image_view.hpp"

namespace spectralcut {

using Key = std::uint64_t;

inline constexpr Key kKeySign = Key{1} << 63;

template <class T>
SPECTRALCUT_KERNEL Key to_key(T level) {
  if constexpr (std::is_floating_point_v<T>) {
    const auto bits = bit_cast<Key>(level + 0.0);  // the sum turns -0 into 0
    return bits & kKeySign ? ~bits : bits | kKeySign;
  } else if constexpr (std::is_same_v<T, std::uint64_t>) {
    return level;
  } else {
    return static_cast<Key>(static_cast<std::int64_t>(level)) ^ kKeySign;
  }
}

template <class T>
SPECTRALCUT_KERNEL T to_level(Key key) {
  if constexpr (std::is_floating_point_v<T>) {
    return static_cast<T>(bit_cast<double>(key & kKeySign ? key ^ kKeySign : ~key));
  } else {
    return static_cast<T>(std::is_same_v<T, std::uint64_t> ? key : key ^ kKeySign);
  }
}

inline Value to_value_of_type(Key key, PixelType type) {
  if (is_float(type)) return to_level<double>(key);
  return type == PixelType::uint64 ? Value(key) : Value(to_level<std::int64_t>(key));
}

}  // namespace spectralcut
