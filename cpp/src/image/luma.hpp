#pragma once

#include <cmath>
#include <cstdint>
#include <limits>
#include <type_traits>

#include "core/dispatch.hpp"

namespace spectralcut {

/// Rec. 601's weights of red, green and blue.
inline constexpr double kLuma[] = {0.299, 0.587, 0.114};

/// A weight in 16-bit fixed point. The three weights sum to exactly 65,536.
template <int Channel>
inline constexpr std::int32_t kFixedLuma =
    static_cast<std::int32_t>(kLuma[Channel] * 131072 + 1) / 2;

template <class T>
SPECTRALCUT_KERNEL T luma(T red, T green, T blue) {
  constexpr std::int32_t kR = kFixedLuma<0>;
  constexpr std::int32_t kG = kFixedLuma<1>;
  constexpr std::int32_t kB = kFixedLuma<2>;
  static_assert(kR + kG + kB == 65536);
  if constexpr (std::is_floating_point_v<T>) {
    // In this form, gray stored as RGB comes out unchanged.
    return green + (T(kLuma[0]) * red - T(kLuma[0]) * green) +
           (T(kLuma[2]) * blue - T(kLuma[2]) * green);
  } else if constexpr (std::is_same_v<T, std::uint8_t>) {
    // The weights are split into their two bytes, so that every sum fits a 16-bit lane.
    const auto high =
        static_cast<std::uint16_t>(kR / 256 * red + kG / 256 * green + kB / 256 * blue);
    const auto low =
        static_cast<std::uint16_t>(kR % 256 * red + kG % 256 * green + kB % 256 * blue);
    return static_cast<T>(static_cast<std::uint16_t>(high + (low >> 8) + 128) >> 8);
  } else if constexpr (sizeof(T) <= 2) {
    using Wide = std::conditional_t<std::is_signed_v<T>, std::int32_t, std::uint32_t>;
    return static_cast<T>((Wide{kR} * red + Wide{kG} * green + Wide{kB} * blue + 32768) >> 16);
  } else {
    const double rounded = std::floor(luma<double>(red, green, blue) + 0.5);
    constexpr T kMax = std::numeric_limits<T>::max();
    return rounded < static_cast<double>(kMax) ? static_cast<T>(rounded) : kMax;
  }
}

}  // namespace spectralcut
