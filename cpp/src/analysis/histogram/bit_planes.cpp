// Counting without a store for each pixel. The bytes are partitioned by their two highest bits.
// Within a quarter, 512 bytes become 6 planes of 512 bits. From these come 8 planes that mark each
// value of the low three bits, and 8 for the high three. A level's count is then the number of bits
// in the AND of two planes.
#include "analysis/histogram/bit_planes.hpp"

#include <cstdlib>
#include <cstring>

#include "core/dispatch.hpp"

#ifdef SPECTRALCUT_X86_KERNELS
#include <immintrin.h>
#endif

namespace spectralcut {

#ifdef SPECTRALCUT_X86_KERNELS
#define SPECTRALCUT_POPCOUNT SPECTRALCUT_TARGET(SPECTRALCUT_AVX512 ",avx512vpopcntdq,avx512vbmi2")

namespace {

using BitPlane = std::uint64_t SPECTRALCUT_VECTOR(64);

constexpr int kGroupBytes = 8 * sizeof(BitPlane);
static_assert(GraySource::kRun == 4096, "the loops and the 16-bit counts assume this length");
constexpr int kGroups = GraySource::kRun / kGroupBytes;

/// One round of an 8 x 8 bit transpose between the bytes of eight vectors.
template <int Shift>
SPECTRALCUT_POPCOUNT SPECTRALCUT_KERNEL void exchange_bits(BitPlane* planes, std::uint64_t mask) {
  SPECTRALCUT_UNROLL(8)
  for (int i = 0; i < 8; ++i) {
    if (i & Shift) continue;
    const BitPlane first = planes[i];
    planes[i] = (first & mask) | ((planes[i + Shift] << Shift) & ~mask);
    planes[i + Shift] = ((first >> Shift) & mask) | (planes[i + Shift] & ~mask);
  }
}

/// Sets the bits of the pixels whose three `bits` equal `value`.
SPECTRALCUT_POPCOUNT SPECTRALCUT_KERNEL BitPlane match_bits(const BitPlane* bits, int value) {
  return (value & 1 ? bits[0] : ~bits[0]) & (value & 2 ? bits[1] : ~bits[1]) &
         (value & 4 ? bits[2] : ~bits[2]);
}

/// Lane i of the result is the sum of the even lane 2i and the odd one after it, in a and then b.
SPECTRALCUT_POPCOUNT SPECTRALCUT_KERNEL BitPlane add_pairs(BitPlane a, BitPlane b) {
  const __m512i even = _mm512_setr_epi64(0, 2, 4, 6, 8, 10, 12, 14);
  return BitPlane(_mm512_permutex2var_epi64(__m512i(a), even, __m512i(b))) +
         BitPlane(_mm512_permutex2var_epi64(__m512i(a), even + 1, __m512i(b)));
}

/// Counts the 8 levels that share their high bits. Each 64-bit lane holds four counts.
SPECTRALCUT_POPCOUNT SPECTRALCUT_KERNEL void count_row(const BitPlane* high,
                                                       const BitPlane (*low)[8], int group_count,
                                                       std::uint32_t* table) {
  BitPlane sums[8] = {};
  for (int group = 0; group < group_count; ++group) {
    SPECTRALCUT_UNROLL(8)
    for (int value = 0; value < 8; ++value)
      sums[value] += BitPlane(_mm512_popcnt_epi64(__m512i(high[group] & low[group][value])));
  }
  BitPlane totals = add_pairs(sums[0] | sums[1] << 16 | sums[2] << 32 | sums[3] << 48,
                              sums[4] | sums[5] << 16 | sums[6] << 32 | sums[7] << 48);
  totals = add_pairs(totals, totals);
  totals = add_pairs(totals, totals);
  std::uint16_t counts[8];
  std::memcpy(counts, &totals, sizeof counts);
#pragma omp simd
  for (int value = 0; value < 8; ++value) table[value] += counts[value];
}

/// Counts the six low bits of `group_count` groups of `bytes`.
SPECTRALCUT_POPCOUNT void count_quarter(const std::uint8_t* bytes, int group_count,
                                        std::uint32_t* table) {
  BitPlane low[kGroups][8];
  BitPlane high[8][kGroups];
  BitPlane occupied[8];
  SPECTRALCUT_UNROLL(8)
  for (int value = 0; value < 8; ++value) occupied[value] = BitPlane{};
  for (int group = 0; group < group_count; ++group) {
    BitPlane bits[8];
    SPECTRALCUT_UNROLL(8)
    for (int i = 0; i < 8; ++i)
      bits[i] = BitPlane(_mm512_loadu_si512(bytes + group * kGroupBytes + 64 * i));
    exchange_bits<1>(bits, 0x5555555555555555);
    exchange_bits<2>(bits, 0x3333333333333333);
    exchange_bits<4>(bits, 0x0f0f0f0f0f0f0f0f);
    SPECTRALCUT_UNROLL(8)
    for (int value = 0; value < 8; ++value) {
      low[group][value] = match_bits(bits, value);
      occupied[value] |= high[value][group] = match_bits(bits + 3, value);
    }
  }
  for (int value = 0; value < 8; ++value) {
    if (_mm512_test_epi64_mask(__m512i(occupied[value]), __m512i(occupied[value])))
      count_row(high[value], low, group_count, table + 8 * value);
  }
}

/// Whether the two highest bits of all GraySource::kRun `bytes` are equal, as in a dark image.
/// It also prefetches the next run.
SPECTRALCUT_POPCOUNT SPECTRALCUT_KERNEL bool is_one_quarter(const std::uint8_t* bytes) {
  const __m512i first = _mm512_set1_epi8(static_cast<char>(bytes[0]));
  __m512i differences{};
  for (Index i = 0; i < GraySource::kRun; i += 64) {
    prefetch(bytes, GraySource::kRun + i);
    differences |= first ^ _mm512_loadu_si512(bytes + i);
  }
  return _mm512_test_epi8_mask(differences, _mm512_set1_epi8(-64)) == 0;
}

SPECTRALCUT_POPCOUNT void count_block(const std::uint8_t* bytes, const std::uint8_t* valid,
                                      std::uint32_t* table) {
  if (is_one_quarter(bytes) && !valid)
    return count_quarter(bytes, kGroups, table + bytes[0] / 64 * 64);
  alignas(64) std::uint8_t quarters[4][GraySource::kRun + kGroupBytes];
  Index sizes[4] = {};
  for (Index i = 0; i < GraySource::kRun; i += 64) {
    const __m512i line = _mm512_loadu_si512(bytes + i);
    std::uint64_t counted = ~std::uint64_t{0};
    if (valid) {
      prefetch(valid, GraySource::kRun + i);
      const __m512i flags = _mm512_loadu_si512(valid + i);
      counted = _mm512_test_epi8_mask(flags, flags);
    }
    const std::uint64_t bit_7 = _mm512_movepi8_mask(line);
    const std::uint64_t bit_6 = _mm512_movepi8_mask(_mm512_add_epi8(line, line));
    SPECTRALCUT_UNROLL(4)
    for (int quarter = 0; quarter < 4; ++quarter) {
      const std::uint64_t members =
          counted & (quarter & 2 ? bit_7 : ~bit_7) & (quarter & 1 ? bit_6 : ~bit_6);
      _mm512_storeu_si512(quarters[quarter] + sizes[quarter],
                          _mm512_maskz_compress_epi8(members, line));
      sizes[quarter] += count_bits(members);
    }
  }
  for (int quarter = 0; quarter < 4; ++quarter) {
    const Index size = sizes[quarter];
    if (size == 0) continue;
    // The last group is padded with the first byte, whose count is then corrected.
    std::uint8_t* members = quarters[quarter];
    SPECTRALCUT_UNROLL(8)
    for (int i = 0; i < kGroupBytes; i += 64)
      _mm512_storeu_si512(members + size + i, _mm512_set1_epi8(static_cast<char>(members[0])));
    const auto group_count = static_cast<int>((size + kGroupBytes - 1) / kGroupBytes);
    table[members[0]] -= static_cast<std::uint32_t>(Index{group_count} * kGroupBytes - size);
    count_quarter(members, group_count, table + 64 * quarter);
  }
}

}  // namespace

bool can_count_bit_planes() {
  constexpr std::uint32_t kAvx512Vbmi2 = 1U << 6;  // in CPUID's leaf 7
  static const bool kCanCompressBytes = (cpuid(7)[2] & kAvx512Vbmi2) != 0;
  return kCanCompressBytes && has_vector_popcount();
}

void count_bit_planes(const std::uint8_t* bytes, const std::uint8_t* valid, std::uint32_t* table) {
  count_block(bytes, valid, table);
}
#else
bool can_count_bit_planes() { return false; }

void count_bit_planes(const std::uint8_t*, const std::uint8_t*, std::uint32_t*) { std::abort(); }
#endif

}  // namespace spectralcut
