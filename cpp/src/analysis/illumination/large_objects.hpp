// A large object with a soft edge is as smooth as illumination. It differs in being enclosed by the
// background, and in having two distinct levels.
#pragma once

#include <cmath>

#include "image/array.hpp"
#include "spectralcut/flatten.hpp"

namespace spectralcut {

struct LargeObjects {
  /// The closing or opening with an unlimited window. It preserves linear gradients and all that
  /// covers a corner of the plane, such as margins and vignetting.
  Array<double> background;
  /// Proportional to the standard deviation of what this removes, and of the small objects.
  double deviation = 0;
  double small_deviation = 0;
  /// That of the small objects outside the large ones, which excludes the texture of the large
  /// ones. It is infinite unless what this removes has two levels and is enclosed.
  double outer_deviation = HUGE_VAL;
};

/// Returns the median of the first and the last row and column of the planes of `means`.
double get_border_median(const Array<double>& means);

/// `smoothed` is `means` without the small objects of this `polarity`.
LargeObjects find_large_objects(const Array<double>& means, const Array<double>& smoothed,
                                Polarity polarity, int threads);

}  // namespace spectralcut
