// What the methods share: cuts, and gray levels merged into the nodes of a graph.
#pragma once

#include <array>

#include "analysis/histogram/distribution.hpp"
#include "core/function_ref.hpp"
#include "spectralcut/threshold.hpp"

namespace spectralcut::engines::threshold {

/// The published methods assume 8-bit data, so finer data is pooled into this many levels.
inline constexpr int kByteLevels = 256;
/// The limit for methods that gain from finer levels. A quadratic search then takes a millisecond.
inline constexpr int kMaxFineLevels = 1024;

/// Ascending cuts. None means one class.
struct Cuts {
  std::array<int, ThresholdOptions::kMaxClasses - 1> at;
  int size = 0;

  void push_back(int cut) { at[size++] = cut; }
  int* begin() { return at.data(); }
  int* end() { return at.data() + size; }
};

/// Returns the levels of a nonempty `histogram`, with explicit bins at their centers.
Levels get_bin_levels(const Histogram& histogram, Scratch& scratch);

/// Estimates the typical distance between adjacent levels; robust to gaps and outliers.
double estimate_bin_width(const Levels& levels, Scratch& scratch);

/// Levels merged into fewer graph nodes.
struct Nodes : Levels {
  const int* start = nullptr;  ///< The first level of each node, then the number of levels.

  /// Converts cuts between nodes to cuts between levels.
  Cuts to_level_cuts(Cuts cuts) const {
    for (int& cut : cuts) cut = start[cut];
    return cuts;
  }
};

/// Merges levels on the finest power-of-two grid with at most `maximum` occupied nodes, so that an
/// outlier costs one node and no resolution. Nodes also end at the bounds, which may add two.
Nodes pool_levels(const Levels& levels, int maximum, Scratch& scratch);

/// Prefix sums, from 0, of the counts and of the counts times the distance from `center`. The
/// center is the median level, which keeps the sums small, and exact for integer levels.
struct CumulativeMoments {
  const double* count;
  const double* sum;
  double center;
};

CumulativeMoments accumulate_moments(const Levels& levels, Scratch& scratch);

/// Merges levels into at most about `bin_count` graph nodes. `edge(fraction)` increases from the
/// lower outlier limit at 0 to the upper one at 1, and is sampled at equal steps; nodes also end at
/// the bounds. The result allows `classes` <= `bin_count` classes, and lies within the outlier
/// limits.
Nodes build_graph_nodes(const Distribution& levels, int bin_count, int classes,
                        FunctionRef<double(double)> edge, Scratch& scratch);

/// The same with bins of equal width.
Nodes build_graph_nodes(const Distribution& levels, int bin_count, int classes, Scratch& scratch);

}  // namespace spectralcut::engines::threshold
