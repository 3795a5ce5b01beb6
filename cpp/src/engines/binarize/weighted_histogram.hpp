#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <numeric>

namespace spectralcut::engines::binarize {

/// A histogram of integers from 0 to 255, with integer weights. Larger values count as 255.
class WeightedHistogram {
 public:
  void add(int value, std::int64_t weight = 1) { weights_[std::min(value, 255)] += weight; }

  void add(const WeightedHistogram& other) {
    for (int value = 0; value < 256; ++value) weights_[value] += other.weights_[value];
  }

  /// Returns the total weight of the values above `limit`.
  std::int64_t sum_above(int limit) const {
    return std::accumulate(weights_.begin() + std::min(limit + 1, 256), weights_.end(),
                           std::int64_t{0});
  }

  /// Returns zero if the histogram is empty.
  int compute_quantile(double fraction) const {
    double remainder = fraction * std::accumulate(weights_.begin(), weights_.end(), 0.0);
    int value = 0;
    while (value < 255 && (remainder -= static_cast<double>(weights_[value])) > 0) ++value;
    return value;
  }

  int compute_median() const { return compute_quantile(0.5); }

  /// Returns the mean of the lowest `fraction` of the values, or zero if the histogram is empty.
  /// Unlike a quantile, it resolves fractions of one level.
  double compute_lower_mean(double fraction) const {
    const double total = fraction * std::accumulate(weights_.begin(), weights_.end(), 0.0);
    double remainder = total;
    double mean = 0;
    for (int value = 0; value < 256 && remainder > 0; ++value) {
      const double weight = std::min(remainder, static_cast<double>(weights_[value]));
      mean += value * weight / total;
      remainder -= weight;
    }
    return mean;
  }

 private:
  std::array<std::int64_t, 256> weights_{};
};

}  // namespace spectralcut::engines::binarize
