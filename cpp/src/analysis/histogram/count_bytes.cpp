#include "analysis/histogram/count_bytes.hpp"

#include "analysis/histogram/bit_planes.hpp"
#include "core/compiler.hpp"

namespace spectralcut {
namespace {

using Byte = std::uint8_t;

constexpr int kCopies = 8;
constexpr Index kStride = get_table_stride(256);
constexpr Index kPairStride = get_table_stride(65536);

// Pairs of bytes that differ by more than this are spread over more counters than the cache holds.
constexpr Index kLargeStep = 8;

/// Adds both bytes of every counted pair to 256 counters.
SPECTRALCUT_KERNEL void fold_pairs(const Counter* pairs, Counter* SPECTRALCUT_RESTRICT bytes) {
  for (int high = 0; high < 256; ++high) {
    Counter row_total = 0;
    for (int low = 0; low < 256; ++low) {
      const Counter count = pairs[high * 256 + low] + pairs[kPairStride + high * 256 + low];
      bytes[low] += count;
      row_total += count;
    }
    bytes[high] += row_total;
  }
}

}  // namespace

Counter* count_byte_patterns(const RunLoop& loop) {
  // There are three algorithms: bit planes (the fastest), pairs of bytes, and single bytes. Pairs
  // halve the number of stores, but need a large table.
  const bool uses_bit_planes = can_count_bit_planes() && loop.pixels >= GraySource::kRun;
  const bool uses_pairs = !uses_bit_planes && loop.has_many_pixels();
  const Index copies = uses_bit_planes ? 1 : kCopies;
  const Index pair_counters = uses_pairs ? kWordCopies * kPairStride : 0;
  auto* singles = loop.scratch.allocate<Counter>(loop.workers * copies * kStride);
  auto* pairs = loop.scratch.allocate<Counter>(loop.workers * pair_counters);
  loop.for_each(
      [&](int worker) {
        std::fill_n(singles + worker * copies * kStride, copies * kStride, 0);
        std::fill_n(pairs + worker * pair_counters, pair_counters, 0);
      },
      [&](GraySource::Run run, Index count, GraySource::Buffers& buffers, int worker) {
        Counter* table = singles + worker * copies * kStride;
        if (uses_bit_planes && count == GraySource::kRun) {
          return count_bit_planes(static_cast<const Byte*>(run.gray), run.valid, table);
        }
        const DenseRun<Byte> filled(run, count, buffers);
        if (!filled.count) return;
        const Byte* bytes = filled.levels;
        table[bytes[filled.filler_index]] -= filled.filler_count;
        if (!uses_pairs || has_large_steps(bytes, count, kLargeStep)) {
          return count_words<Byte, kCopies>(bytes, count, {table, uses_bit_planes ? 0 : kStride},
                                            bytes, 1);
        }
        count_words<std::uint16_t, kWordCopies>(
            bytes, count / 2, {pairs + worker * pair_counters, kPairStride}, bytes, 1);
        table[bytes[count - 1]] += count % 2;
      });
  parallel_for(uses_pairs ? loop.workers : 0, loop.workers, [&](Index owner, int) {
    dispatch<fold_pairs>(pairs + owner * pair_counters, singles + owner * copies * kStride);
  });
  dispatch<fold_copies>(singles, 256, loop.workers * copies, kStride);
  return singles;
}

}  // namespace spectralcut
