#pragma once

#include <algorithm>
#include <cmath>

#include "analysis/histogram/level_key.hpp"
#include "analysis/histogram/workspace.hpp"

namespace spectralcut {

/// The occupied bins of a histogram. The arrays are in a Scratch.
///
/// Cut c divides the levels below index c from the rest. Only the cuts from `first_cut` to
/// `last_cut` respect the caller's bounds, and there is at least one.
struct Levels {
  int size = 0;
  /// Ascending; from 0 in `get_levels`. Integers keep their distances; floats are scaled by a power
  /// of two. So an offset, or scaling by a power of two, changes no result.
  const double* position = nullptr;
  const double* count = nullptr;
  /// True if the positions are integers below 65,536 and each bin has width 1.
  bool discrete = false;
  int first_cut = 1;
  int last_cut = 0;

  double span() const { return position[size - 1]; }
  /// The maximum number of classes that the allowed cuts can give.
  int max_class_count() const { return last_cut - first_cut + 2; }
};

/// Returns the levels of a nonempty `histogram`, with each bin at its key and every cut allowed.
Levels get_levels(const Histogram& histogram, Scratch& scratch);

/// Maps the key of a pixel to its position on the scale of `get_levels`.
class LevelScale {
 public:
  explicit LevelScale(const Histogram::State& histogram);

  double operator()(Key key) const {
    const double distance =
        is_float_       ? to_level<double>(key) * scale_ - to_level<double>(origin_) * scale_
        : key < origin_ ? -static_cast<double>(origin_ - key)
                        : static_cast<double>(key - origin_);
    return std::clamp(distance, -max_distance_, max_distance_) + shift_;
  }

 private:
  /// In spans of the inner levels. A more distant end level would cost them their precision.
  static constexpr double kMaxSpans = 0x1p24;

  bool is_float_;
  Key origin_;
  double scale_ = 1;
  double max_distance_ = HUGE_VAL;
  double shift_ = 0;
};

}  // namespace spectralcut
