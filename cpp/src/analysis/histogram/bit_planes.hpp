#pragma once

#include <cstdint>

#include "image/gray_source.hpp"

namespace spectralcut {

/// Whether `count_bit_planes` may be called: it needs AVX-512 with VPOPCNTDQ and VBMI2.
bool can_count_bit_planes();

/// Adds GraySource::kRun `bytes` to 256 counters, two to six times faster than one byte at a time.
/// Skips the bytes where `valid` is zero; `valid` may be null.
void count_bit_planes(const std::uint8_t* bytes, const std::uint8_t* valid, std::uint32_t* table);

}  // namespace spectralcut
