// Stratified sampling and order statistics.
#pragma once

#include <algorithm>
#include <cstdint>
#include <vector>

#include "core/random.hpp"

namespace spectralcut {

/// Divides [0, total) into strata of equal length. A sample with one index from each stratum is
/// evenly spread and, unlike a fixed stride, does not alias with periodic patterns.
class Strata {
 public:
  /// Makes min(count, total) strata.
  Strata(Index total, Index count) : total_(total), span_(total), size_(std::min(count, total)) {}

  /// Makes strata of `length` indices; the last may be shorter.
  static Strata with_stratum_length(Index total, Index length) {
    Strata strata(total, (total + length - 1) / length);
    strata.span_ = strata.size_ * length;
    return strata;
  }

  Index size() const { return size_; }

  /// Returns the index at `fraction`, in [0, 1), of the length of `stratum`.
  Index sample_index(Index stratum, double fraction) const {
    const Index first = get_start(stratum);
    const Index length = std::min(get_start(stratum + 1), total_) - first;
    return first + static_cast<Index>(fraction * static_cast<double>(length));
  }

  /// Takes the fraction from the golden-ratio sequence, which needs no random generator.
  Index sample_index(Index stratum) const {
    return sample_index(stratum, (static_cast<std::uint32_t>(stratum) * 0x9E3779B9U) * 0x1p-32);
  }

 private:
  Index get_start(Index stratum) const {
    return stratum * (span_ / size_) + stratum * (span_ % size_) / size_;  // cannot overflow
  }

  Index total_;
  Index span_;
  Index size_;
};

/// Returns a random index from each stratum of `Strata(total, count)`, in ascending order.
template <class T>
std::vector<T> draw_stratified_sample(Index total, Index count, std::uint64_t seed) {
  const Strata strata(total, count);
  std::vector<T> indices(strata.size());
  Random random(seed);
  for (Index i = 0; i < strata.size(); ++i)
    indices[i] = static_cast<T>(strata.sample_index(i, random.uniform()));
  return indices;
}

/// Returns the value at index `rank` in sorted order. Reorders `values`.
template <class T>
T select_by_rank(std::vector<T>& values, std::size_t rank) {
  std::nth_element(values.begin(), values.begin() + static_cast<Index>(rank), values.end());
  return values[rank];
}

/// Returns the upper median. Reorders `values`.
template <class T>
T median(std::vector<T>& values) {
  return select_by_rank(values, values.size() / 2);
}

}  // namespace spectralcut
