// Statistics that distinguish objects from texture and from illumination.
#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>

#include "core/vector_math.hpp"

namespace spectralcut {

/// Compares narrow minima with narrow maxima. Noise and texture have both, small objects only one,
/// and edges and gradients neither.
struct ExtremumSums {
  double signed_sum = 0;
  double absolute_sum = 0;

  /// Adds the `kPower`th power of the distance by which a value lies outside its neighbors' range.
  /// `before` and `after` are the neighbors minus that value.
  template <int kPower>
  void add(double before, double after) {
    const double excess =
        -simd_min(simd_max(simd_min(before, after), 0.0), simd_max(before, after));
    const double term = excess * std::abs(excess) * (kPower == 3 ? std::abs(excess) : 1);
    signed_sum += term;
    absolute_sum += std::abs(term);
  }

  /// From -1 if there are only minima to 1 if there are only maxima.
  double get_asymmetry() const { return absolute_sum > 0 ? signed_sum / absolute_sum : 0; }
};

/// The counts of values in [0, 1], and then their sums, in equal bins.
inline constexpr int kMomentBins = 33;
using BinnedMoments = std::array<double, 2 * kMomentBins>;

inline void add_value(BinnedMoments& moments, double value) {
  const auto bin = static_cast<int>((kMomentBins - 1) * std::min(value, 1.0));
  ++moments[bin];
  moments[kMomentBins + bin] += value;
}

/// Returns the maximum over all thresholds of `rate(fraction, variance)`, or 0. The arguments are
/// the lower class's fraction of the values, and the between-class variance.
template <class Rate>
double maximize_over_thresholds(const BinnedMoments& moments, const Rate& rate) {
  const double total = std::accumulate(moments.begin(), moments.begin() + kMomentBins, 0.0);
  const double mean = std::accumulate(moments.begin() + kMomentBins, moments.end(), 0.0) / total;
  double best = 0;
  double count = 0;
  double sum = 0;
  for (int bin = 0; bin < kMomentBins && count + moments[bin] < total; ++bin) {
    count += moments[bin];
    sum += moments[kMomentBins + bin] - moments[bin] * mean;
    if (count > 0)
      best = std::max(best, rate(count / total, sum * sum / (count * (total - count))));
  }
  return best;
}

}  // namespace spectralcut
