// The inlier range of a histogram, and tests on the pixels outside it.
#pragma once

#include <optional>

#include "analysis/histogram/distribution.hpp"

namespace spectralcut {

/// A subset of some levels, at their original positions.
struct LevelSubset : Levels {
  const int* index = nullptr;  ///< The original index of each level.
};

/// The levels [first, end).
inline Levels slice_levels(const Levels& levels, int first, int end) {
  return {end - first, levels.position + first, levels.count + first, false, 1, end - first - 1};
}

/// The levels at which `count` is positive.
LevelSubset select_levels(const Levels& levels, const double* count, Scratch& scratch);

struct Gaussian {
  double mean;
  double sigma;
};

/// Returns the Gaussian whose quantiles, clipped to the range of `levels`, match those of `levels`
/// out to 2.5 standard deviations, if there is one.
std::optional<Gaussian> fit_gaussian(const Distribution& levels);

/// The median, and on each side of it a limit that Gaussian noise exceeds once in 13,000 pixels.
struct InlierRange {
  /// The limits also cover those of `gaussian`, which differ if the levels are clipped.
  explicit InlierRange(const Distribution& levels, double widening = 1,
                       const std::optional<Gaussian>& gaussian = std::nullopt);

  double limit(int sign) const { return sign < 0 ? limits.low : limits.high; }
  /// The boundary at which the lower (`sign` < 0) or the upper tail starts.
  int boundary(int sign) const { return sign < 0 ? first : end; }

  double median;
  Distribution::Range limits;
  int first;  ///< The levels [first, end) lie within the limits.
  int end;
};

/// Counts the pixels below (`sign` < 0) or above `boundary`.
inline double count_pixels_beyond(const Distribution& levels, int boundary, int sign) {
  return sign < 0 ? levels.pixels_below(boundary) : levels.total() - levels.pixels_below(boundary);
}

/// Whether the inliers are only background: a single peak that is noise or symmetric.
bool is_background(const Distribution& levels, Texture texture, Scratch& scratch);

/// Whether there are at least two classes: the inliers are not only background, or there are
/// objects outside the inlier range.
bool has_classes(const Distribution& levels, Texture texture, Scratch& scratch);

}  // namespace spectralcut
