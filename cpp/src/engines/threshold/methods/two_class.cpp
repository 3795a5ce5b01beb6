#include <algorithm>
#include <cmath>

#include "core/vector_math.hpp"
#include "engines/threshold/methods/methods.hpp"

namespace spectralcut::engines::threshold {
namespace {

constexpr int kMaxLiIterations = 1000;

int count_levels_up_to(const Levels& levels, double position) {
  const double* end = std::upper_bound(levels.position, levels.position + levels.size, position);
  return static_cast<int>(end - levels.position);
}

Cuts clamp_cut(int cut, const Levels& levels) {
  Cuts cuts;
  cuts.push_back(std::clamp(cut, levels.first_cut, levels.last_cut));
  return cuts;
}

}  // namespace

Cuts find_li_cuts(const Levels& levels, Scratch& scratch) {
  const CumulativeMoments moments = accumulate_moments(levels, scratch);
  const auto mean = [&](int first, int end) {
    return moments.center +
           (moments.sum[end] - moments.sum[first]) / (moments.count[end] - moments.count[first]);
  };
  const double tolerance = levels.discrete ? 0.5 : 0;
  double threshold = mean(0, levels.size);
  for (int step = 0; step < kMaxLiIterations; ++step) {
    const int cut = std::min(count_levels_up_to(levels, threshold), levels.size - 1);
    if (cut <= 1) break;  // the lower mean is zero, and has no logarithm
    const double lower = mean(0, cut);
    const double upper = mean(cut, levels.size);
    if (!(lower > 0 && upper > lower)) break;
    const double previous = threshold;
    threshold = (upper - lower) / precise_log(upper / lower);
    if (std::abs(threshold - previous) <= tolerance) break;
  }
  return clamp_cut(count_levels_up_to(levels, threshold), levels);
}

Cuts find_triangle_cuts(const Levels& levels, Scratch& scratch) {
  // Quantized floats get one bin per quantization step: other bins would be periodically empty.
  const double steps = std::round(levels.span() / estimate_bin_width(levels, scratch));
  // Outliers add bins, and do not change the bin width.
  const double range_ratio = levels.span() / Distribution(levels, scratch).outlier_limits().width();
  const auto bins =
      static_cast<int>(levels.discrete || steps < kMaxFineLevels
                           ? steps + 1
                           : std::min<double>(kByteLevels * range_ratio, Histogram::kMaxBins));
  const double bins_per_unit = (bins - 1) / levels.span();
  const auto bin_of = [&](double position) {
    return static_cast<int>(std::floor(position * bins_per_unit + 0.5));
  };
  auto* height = scratch.allocate<double>(bins);
  std::fill_n(height, bins, 0.0);
  for (int i = 0; i < levels.size; ++i) height[bin_of(levels.position[i])] += levels.count[i];

  const int peak = static_cast<int>(std::max_element(height, height + bins) - height);
  const bool tail_above = peak < bins - 1 - peak;
  const int width = tail_above ? bins - 1 - peak : peak;
  int chosen = 0;
  double max_distance = -HUGE_VAL;
  for (int from_end = 0; from_end < width; ++from_end) {
    const int bin = tail_above ? bins - 1 - from_end : from_end;
    const double distance = height[peak] * from_end - width * height[bin];
    if (distance > max_distance) {
      max_distance = distance;
      chosen = bin;
    }
  }
  const double* end =
      std::partition_point(levels.position, levels.position + levels.size,
                           [&](double position) { return bin_of(position) <= chosen; });
  return clamp_cut(static_cast<int>(end - levels.position), levels);
}

}  // namespace spectralcut::engines::threshold
