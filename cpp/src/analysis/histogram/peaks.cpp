#include "analysis/histogram/peaks.hpp"

#include <array>
#include <cmath>
#include <limits>

namespace spectralcut {
namespace {

/// The number of passes of (1 2 1) / 4, and the factor by which they reduce a bin's variance.
constexpr int kSmoothings = 3;
constexpr double kSmoothedVariance = 0.23;

/// A valley is significantly lower than its peaks, and below this fraction of them.
constexpr double kValleyDepth = 0.75;

/// Photon noise spreads the central 80% of the pixels over more than this fraction of its range.
constexpr double kNarrowPeakWidth = 1.0 / 6;

/// Padded with an empty bin at each end.
using Density = std::array<double, kDensityBins + 2>;

/// Excludes the outliers and, if `is_noise`, an end level at which the noise was clipped.
Distribution::Range get_density_range(const Distribution& levels, bool is_noise) {
  const Distribution::Range range = levels.robust_range();
  const int last = levels.size() - 1;
  const auto is_clipped = [&](int boundary, int next) {
    return is_noise && last > kMaxDiscreteLevels && levels.gap(boundary) < 2 * levels.gap(next);
  };
  const int first = std::max<int>(levels.find_boundary(range.low) - 1, is_clipped(1, 2));
  const int end =
      std::min(levels.find_boundary(range.high), levels.size() - is_clipped(last, last - 1));
  return {levels.bin_extent(first).low, levels.bin_extent(std::max(end - 1, first)).high};
}

Density smooth_density(const Distribution& levels, bool is_noise) {
  const Distribution::Range range = get_density_range(levels, is_noise);
  Density density{};
  double below = levels.rank_at(range.low);
  for (int i = 1; i <= kDensityBins; ++i) {
    const double rank = levels.rank_at(range.low + range.width() * i / kDensityBins);
    density[i] = rank - below;
    below = rank;
  }
  for (int pass = 0; pass < kSmoothings; ++pass) {
    const Density before = density;
    for (int i = 1; i <= kDensityBins; ++i)
      density[i] = (before[i - 1] + 2 * before[i] + before[i + 1]) / 4;
  }
  return density;
}

bool is_significant_peak(double peak, double valley) {
  return valley < kValleyDepth * peak &&
         peak - valley > kSignificantErrors * std::sqrt(kSmoothedVariance * (peak + valley));
}

int count_density_peaks(const Distribution& levels, Texture texture, bool may_be_photon_noise) {
  double first = 0;
  double last = 0;
  int peaks = 0;
  bool is_ascending = true;
  double extreme = 0;  // the maximum while ascending, the minimum while descending
  double pixels = 0;   // since the last turning point
  for (const double value : smooth_density(levels, texture <= Texture::noise)) {
    pixels += value;
    if (is_ascending ? is_significant_peak(extreme, value) : is_significant_peak(value, extreme)) {
      if (is_ascending && pixels >= kNegligibleFraction * levels.total())
        (peaks++ ? last : first) = pixels;
      is_ascending = !is_ascending;
      extreme = pixels = value;
    }
    extreme = is_ascending ? std::max(extreme, value) : std::min(extreme, value);
  }
  const bool is_photon_noise = may_be_photon_noise && texture <= Texture::noise && peaks > 2 &&
                               std::min(first, last) < kMaxNoiseEndFraction * levels.total();
  return is_photon_noise ? 1 : std::max(peaks, 1);
}

}  // namespace

int count_peaks(const Distribution& levels, Texture texture) {
  return count_density_peaks(levels, texture, true);
}

int count_class_peaks(const Distribution& levels, Texture texture) {
  const double interdecile_range =
      levels.quantile(0.9 * levels.total()) - levels.quantile(0.1 * levels.total());
  return count_density_peaks(levels, texture,
                             interdecile_range > kNarrowPeakWidth * levels.robust_range().width());
}

}  // namespace spectralcut
