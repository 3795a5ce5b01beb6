// exp and log without branches or tables, so that loops over them vectorize. Unlike the C
// library's, they give the same bits on every platform where multiply-add is not fused.
#pragma once

#include <cstdint>
#include <cstring>

#include "core/dispatch.hpp"

namespace spectralcut {

template <class To, class From>
SPECTRALCUT_KERNEL To bit_cast(From from) {
  static_assert(sizeof(To) == sizeof(From));
  To to;
  std::memcpy(&to, &from, sizeof to);
  return to;
}

/// By value, because std::min and std::max return references, which often stop vectorization.
template <class T>
SPECTRALCUT_KERNEL T simd_min(T a, T b) {
  return a < b ? a : b;
}

template <class T>
SPECTRALCUT_KERNEL T simd_max(T a, T b) {
  return a > b ? a : b;
}

inline constexpr double kLn2 = 0.6931471805599453;
inline constexpr double kLog2E = 1.4426950408889634;

/// 2^x for x < 127, to a relative error of 4e-6. It saturates at 2^-60, so that products of two
/// results are never subnormal, which is slow.
SPECTRALCUT_KERNEL float fast_exp2(float x) {
  constexpr float kRounder = 0x1.8p23F;  // adding it leaves the nearest integer in the low bits
  x = simd_max(x, -60.0F);
  const float shifted = x + kRounder;
  const float r = x - (shifted - kRounder);
  const float power =
      1.0F + r * (0.69312420F + r * (0.24022234F + r * (0.05590642F + r * 0.00967101F)));
  return bit_cast<float>(bit_cast<std::uint32_t>(power) + (bit_cast<std::uint32_t>(shifted) << 23));
}

SPECTRALCUT_KERNEL float fast_exp(float x) { return fast_exp2(x * static_cast<float>(kLog2E)); }

/// ln x for normal x > 0, to an absolute error of about 1e-6 (1 + |ln x|).
SPECTRALCUT_KERNEL float fast_log(float x) {
  constexpr std::int32_t kRootHalf = 0x3f3504f3;
  const std::int32_t offset = bit_cast<std::int32_t>(x) - kRootHalf;
  const auto mantissa = bit_cast<float>((offset & 0x7fffff) + kRootHalf);
  const float s = (mantissa - 1.0F) / (mantissa + 1.0F);
  const float z = s * s;
  return static_cast<float>(offset >> 23) * static_cast<float>(kLn2) +
         s * (2.0F + z * (2.0F / 3 + z * (2.0F / 5 + z * (2.0F / 7))));
}

/// e^x for x < 709, to a relative error of 1e-13. It saturates at e^-300, to avoid subnormals.
SPECTRALCUT_KERNEL double precise_exp(double x) {
  constexpr double kRounder = 0x1.8p52;
  x = simd_max(x, -300.0);
  const double shifted = x * kLog2E + kRounder;
  const double r = x - (shifted - kRounder) * kLn2;
  const double tail =
      1.0 / 720 +
      r * (1.0 / 5040 +
           r * (1.0 / 40320 + r * (1.0 / 362880 + r * (1.0 / 3628800 + r * (1.0 / 39916800)))));
  const double power =
      1 + r * (1 + r * (1.0 / 2 + r * (1.0 / 6 + r * (1.0 / 24 + r * (1.0 / 120 + r * tail)))));
  return bit_cast<double>(bit_cast<std::uint64_t>(power) +
                          (bit_cast<std::uint64_t>(shifted) << 52));
}

/// ln x for normal x > 0, to a relative error of 1e-15.
SPECTRALCUT_KERNEL double precise_log(double x) {
  constexpr std::uint64_t kRootHalf = 0x3fe6a09e667f3bcd;
  constexpr std::uint64_t kOne = 0x3ff0000000000000;
  constexpr std::uint64_t kTwoTo52 = 0x4330000000000000;
  const std::uint64_t offset = bit_cast<std::uint64_t>(x) + (kOne - kRootHalf);
  const auto mantissa = bit_cast<double>((offset & 0xfffffffffffff) + kRootHalf);
  // Below AVX-512 no vector instruction converts 64-bit integers, so this uses bit operations.
  const double exponent = bit_cast<double>((offset >> 52) | kTwoTo52) - (0x1p52 + 1023);
  const double s = (mantissa - 1) / (mantissa + 1);
  const double z = s * s;
  const double tail = 2.0 / 11 + z * (2.0 / 13 + z * (2.0 / 15 + z * (2.0 / 17 + z * (2.0 / 19))));
  return exponent * kLn2 +
         s * (2 + z * (2.0 / 3 + z * (2.0 / 5 + z * (2.0 / 7 + z * (2.0 / 9 + z * tail)))));
}

}  // namespace spectralcut
