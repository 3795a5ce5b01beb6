// Finds no-data values and debris, in the histogram of an image or of a sample of its pixels.
#pragma once

#include "analysis/histogram/distribution.hpp"
#include "analysis/outliers/outliers.hpp"

namespace spectralcut {

/// Returns the positions beyond which `levels` has a group of at least `min_count` pixels that is
/// far from all the others. The group is either one end level with its blurred edge, or has any
/// values and at most 2% of the pixels for each mode of the others after the first. A larger group,
/// or one beside a single mode, is the foreground.
ValidRange find_extreme_limits(const Levels& levels, double min_count, Scratch& scratch);

/// Returns the counts of `levels` without the extreme ones, or null if there are none. A synthetic
/// image with few levels has none.
const double* remove_extreme_bins(const Levels& levels, Scratch& scratch);

/// Returns the first and the last of the `levels` that remain without at most 2% of the pixels at
/// each end, if an empty gap wider than the range of the remaining levels separates them. Such
/// pixels are debris if the others have classes, and otherwise the foreground.
std::pair<int, int> find_levels_within_gaps(const Distribution& levels);

}  // namespace spectralcut
