#include "analysis/outliers/inlier_range.hpp"

#include <array>

#include "analysis/histogram/peaks.hpp"

namespace spectralcut {
namespace {

/// A limit lies this many times as far from the median as the start of the tail.
constexpr double kLimitDistance = 2.3;
/// The maximum ratio between the two half-widths of a background peak.
constexpr double kMaxAsymmetry = 1.5;
/// The tolerance of `fit_gaussian`, in standard deviations.
constexpr double kMaxQuantileError = 0.25;

}  // namespace

LevelSubset select_levels(const Levels& levels, const double* count, Scratch& scratch) {
  auto* position = scratch.allocate<double>(levels.size);
  auto* counts = scratch.allocate<double>(levels.size);
  auto* index = scratch.allocate<int>(levels.size);
  int size = 0;
  for (int i = 0; i < levels.size; ++i) {
    position[size] = levels.position[i];
    counts[size] = count[i];
    index[size] = i;
    size += count[i] > 0;
  }
  const auto cuts_below = [&](int level) {
    return static_cast<int>(std::lower_bound(index, index + size, level) - index);
  };
  return {{size, position, counts, false, std::max(cuts_below(levels.first_cut), 1),
           std::min(cuts_below(levels.last_cut), size - 1)},
          index};
}

std::optional<Gaussian> fit_gaussian(const Distribution& levels) {
  // The normal distribution function, at the z-scores of `get_z_score`.
  constexpr std::array<double, 11> kProbabilities{0.0062, 0.0228, 0.0668, 0.1587, 0.3085, 0.5,
                                                  0.6915, 0.8413, 0.9332, 0.9772, 0.9938};
  const auto get_z_score = [](int i) { return (i - 5) / 2.0; };
  const auto get_rank = [&](int i) { return kProbabilities[i] * levels.total(); };
  // Quantiles within the two end levels may be clipped, and do not determine the fit.
  int first = 0;
  int last = kProbabilities.size() - 1;
  while (first < last && get_rank(first) < levels.pixels_below(1)) ++first;
  while (first < last && get_rank(last) > levels.pixels_below(levels.size() - 1)) --last;
  if (last - first < 2) return std::nullopt;
  const double low = levels.quantile(get_rank(first));
  const double sigma =
      (levels.quantile(get_rank(last)) - low) / (get_z_score(last) - get_z_score(first));
  const double mean = low - sigma * get_z_score(first);
  const double tolerance =
      kMaxQuantileError * sigma + levels.gap(levels.find_level(get_rank((first + last) / 2))) / 2;
  for (int i = 0; i < static_cast<int>(kProbabilities.size()); ++i) {
    const double expected = std::clamp(mean + sigma * get_z_score(i), levels.position(0),
                                       levels.position(levels.size() - 1));
    if (std::abs(levels.quantile(get_rank(i)) - expected) > tolerance) return std::nullopt;
  }
  return Gaussian{mean, sigma};
}

InlierRange::InlierRange(const Distribution& levels, double widening,
                         const std::optional<Gaussian>& gaussian)
    : median(levels.quantile(levels.total() / 2)) {
  const auto get_limit = [&](double fraction) {
    return median +
           widening * kLimitDistance * (levels.quantile(fraction * levels.total()) - median);
  };
  limits = {get_limit(kTailFraction), get_limit(1 - kTailFraction)};
  if (gaussian) {
    const double radius = widening * kSignificantErrors * gaussian->sigma;
    limits = {std::min(limits.low, gaussian->mean - radius),
              std::max(limits.high, gaussian->mean + radius)};
  }
  const int middle = levels.find_level(levels.total() / 2);
  first = std::min(levels.find_boundary(std::nextafter(limits.low, -HUGE_VAL)), middle);
  end = std::max(levels.find_boundary(limits.high), middle + 1);
}

bool is_background(const Distribution& levels, Texture texture, Scratch& scratch) {
  const InlierRange inliers(levels);
  if (inliers.end - inliers.first < 2) return true;
  const double step = kLimitDistance *
                      levels.gap(levels.find_level(levels.total() / 2));  // allows for quantization
  const auto [short_tail, long_tail] =
      std::minmax({inliers.median - inliers.limits.low, inliers.limits.high - inliers.median});
  return (texture <= Texture::noise || long_tail < kMaxAsymmetry * short_tail + step) &&
         count_peaks(
             Distribution(slice_levels(levels.levels(), inliers.first, inliers.end), scratch),
             texture) == 1;
}

bool has_classes(const Distribution& levels, Texture texture, Scratch& scratch) {
  const InlierRange inliers(levels);
  const double tail_count =
      count_pixels_beyond(levels, inliers.first, -1) + count_pixels_beyond(levels, inliers.end, 1);
  return texture == Texture::detailed || !is_background(levels, texture, scratch) ||
         (texture != Texture::blank && tail_count >= kMinObjectPixels);
}

}  // namespace spectralcut
