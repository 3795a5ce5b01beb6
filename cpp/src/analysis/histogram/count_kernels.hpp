// The inner loops of counting. Neighboring pixels often share a level, and one counter can only
// go up every few cycles, so consecutive pixels go to separate copies of the table.
#pragma once

#include <cstdint>
#include <cstdlib>
#include <cstring>
#include <limits>

#include "core/vector_math.hpp"
#include "image/gray_source.hpp"

namespace spectralcut {

using Counter = std::uint32_t;

/// Returns the number of counters from one copy of a table to the next. The padding prevents 4 KB
/// aliasing between the same bin of two copies.
constexpr Index get_table_stride(Index bins) { return (bins + 63) / 64 * 64 + 16; }

inline constexpr int kWordCopies = 2;
inline constexpr Index kCacheLine = 64;

template <class Word>
SPECTRALCUT_KERNEL Word load_word(const void* words, Index i) {
  Word value;
  std::memcpy(&value, static_cast<const char*>(words) + i * sizeof value, sizeof value);
  return value;
}

/// Whether most pixels differ from the next by more than `step`, estimated from a few samples.
template <class Word>
bool has_large_steps(const Word* words, Index count, Index step) {
  constexpr Index kSamples = 8;
  if (count < 2 * kSamples) return false;
  Index large_count = 0;
  for (Index sample = 0, i = 0; sample < kSamples; ++sample, i += count / kSamples) {
    large_count += std::abs(Index{words[i]} - words[i + 1]) > step;
  }
  return 2 * large_count > kSamples;
}

/// Whether all words in the kCacheLine bytes at `line` are equal. The first test usually decides.
template <class Word>
SPECTRALCUT_KERNEL bool is_constant_line(const char* line) {
  const auto first = load_word<std::uint64_t>(line, 0);
  if (first != load_word<std::uint64_t>(line + kCacheLine - sizeof first - sizeof(Word), 0))
    return false;
  std::uint64_t differences = first ^ load_word<std::uint64_t>(line + sizeof(Word), 0);
  SPECTRALCUT_UNROLL(8)
  for (Index i = 1; i < kCacheLine / 8; ++i)
    differences |= first ^ load_word<std::uint64_t>(line, i);
  return differences == 0;
}

/// Copies of a table, `stride` counters apart. Word w has the counter w - `origin`.
struct CounterTables {
  Counter* first;
  Index stride;
  Index origin = 0;
};

/// Counts `words`, which need not be aligned. To hide memory latency, it prefetches the run after
/// `run`, whose pixels take `pixel_bytes` each.
template <class Word, int Copies>
void count_words(const void* words, Index count, CounterTables tables, const void* run,
                 Index pixel_bytes) {
  constexpr Index kBlock = kCacheLine / sizeof(Word);
  const auto [table, stride, origin] = tables;
  const Index word_bytes = simd_max<Index>(pixel_bytes, sizeof(Word));
  Index i = 0;
  for (; i + kBlock <= count; i += kBlock) {
    for (Index at = i * word_bytes; at < (i + kBlock) * word_bytes; at += kCacheLine) {
      prefetch(run, GraySource::kRun * pixel_bytes + at);
    }
    const char* line = static_cast<const char*>(words) + i * sizeof(Word);
    if (is_constant_line<Word>(line)) {
      table[load_word<Word>(line, 0) - origin] += kBlock;
      continue;
    }
    SPECTRALCUT_UNROLL(64)
    for (int j = 0; j < kBlock; ++j)
      ++table[j % Copies * stride - origin + load_word<Word>(line, j)];
  }
  for (; i < count; ++i) ++table[load_word<Word>(words, i) - origin];
}

/// Adds the other copies of a table to the first.
SPECTRALCUT_KERNEL void fold_copies(Counter* table, Index bins, Index copies, Index stride) {
  for (Index copy = 1; copy < copies; ++copy) {
#pragma omp simd
    for (Index bin = 0; bin < bins; ++bin) table[bin] += table[copy * stride + bin];
  }
}

SPECTRALCUT_KERNEL int count_nonzero(const Counter* table, int bins) {
  int nonzero = 0;
  for (int bin = 0; bin < bins; ++bin) nonzero += table[bin] != 0;
  return nonzero;
}

template <class T, class Grid>
SPECTRALCUT_KERNEL void find_bins(const T* levels, Index count, Grid grid,
                                  std::uint32_t* SPECTRALCUT_RESTRICT bins) {
  for (Index i = 0; i < count; ++i) bins[i] = static_cast<std::uint32_t>(grid.bin(levels[i]));
}

/// Replaces invalid pixels by `filler`, and returns how many there were.
template <class T>
SPECTRALCUT_KERNEL Counter fill_invalid(const T* levels, const std::uint8_t* valid, Index count,
                                        T filler, T* out) {
  std::uint16_t invalid = 0;
#pragma omp simd
  for (Index i = 0; i < count; ++i) {
    const T level = levels[i];
    out[i] = valid[i] ? level : filler;
  }
  for (Index i = 0; i < count; ++i) invalid += valid[i] == 0;
  return invalid;
}

/// A run whose invalid pixels are replaced by the level at `filler_index`, so that counting needs
/// no branch. The caller subtracts `filler_count` from that level. Empty if no pixel is valid.
template <class T>
struct DenseRun {
  const T* levels;
  Index count;
  Index filler_index = 0;
  Counter filler_count = 0;

  DenseRun(GraySource::Run run, Index length, GraySource::Buffers& buffers)
      : levels(static_cast<const T*>(run.gray)), count(length) {
    if (!run.valid) return;
    for (std::uint64_t eight = 0; filler_index + 8 <= count; filler_index += 8) {
      std::memcpy(&eight, run.valid + filler_index, 8);
      if (eight) break;
    }
    while (filler_index < count && !run.valid[filler_index]) ++filler_index;
    if (filler_index == count) {
      count = 0;
      return;
    }
    auto* filled = reinterpret_cast<T*>(buffers.gray);
    filler_count =
        dispatch<fill_invalid<T>>(levels, run.valid, count, T{levels[filler_index]}, filled);
    levels = filled;
  }
};

template <class T>
struct LevelRange {
  T lowest = std::numeric_limits<T>::max();
  T highest = std::numeric_limits<T>::lowest();

  void include(const LevelRange& other) {
    lowest = simd_min(lowest, other.lowest);
    highest = simd_max(highest, other.highest);
  }
};

/// Turns the bits of a float into an integer of the same order, and back.
template <class Bits>
SPECTRALCUT_KERNEL Bits flip_negative(Bits bits) {
  return bits ^ ((bits >> (8 * sizeof(Bits) - 1)) & std::numeric_limits<Bits>::max());
}

/// Extends `range` to include `levels`. With `Inner`, it skips the two levels in `ends`. Floats are
/// compared as integers, because Clang does not vectorize their minimum.
template <class T, bool Inner>
SPECTRALCUT_KERNEL void widen_range(const T* levels, Index count, LevelRange<T> ends,
                                    LevelRange<T>& range) {
  using Bits = std::conditional_t<std::is_integral_v<T>, T,
                                  std::conditional_t<sizeof(T) == 4, std::int32_t, std::int64_t>>;
  const auto ordered = [](Bits bits) { return std::is_integral_v<T> ? bits : flip_negative(bits); };
  Bits lowest = ordered(bit_cast<Bits>(range.lowest));
  Bits highest = ordered(bit_cast<Bits>(range.highest));
  // Selects by bit masks, because GCC does not vectorize a conditional minimum.
  const auto mask_end = [](bool is_end, Bits neutral, Bits level) SPECTRALCUT_KERNEL_LAMBDA {
    const auto mask = static_cast<Bits>(-static_cast<std::make_signed_t<Bits>>(Inner && is_end));
    return static_cast<Bits>((neutral & mask) | (level & ~mask));
  };
  using Limits = std::numeric_limits<Bits>;
  for (Index i = 0; i < count; ++i) {
    const Bits level = ordered(bit_cast<Bits>(levels[i]));
    lowest = simd_min(lowest, mask_end(levels[i] == ends.lowest, Limits::max(), level));
    highest = simd_max(highest, mask_end(levels[i] == ends.highest, Limits::lowest(), level));
  }
  range = {bit_cast<T>(ordered(lowest)), bit_cast<T>(ordered(highest))};
}

}  // namespace spectralcut
