// Labels as polygons with holes.
#pragma once

#include <cstdint>
#include <vector>

#include "spectralcut/slabs.hpp"

namespace spectralcut {

struct OutlineOptions {
  /// The label that is not outlined. For the classes of `threshold` and `segment`, kInvalid.
  std::int64_t background = 0;
  int threads = 0;
};

/// Each label has polygons, each polygon has rings, and each ring has points. Those of item `i` are
/// numbered from `starts[i]` up to `starts[i + 1]`, as in GeoArrow.
///
/// A polygon is a 4-connected component. Its first ring is the exterior, of positive signed area,
/// and the others are holes. A ring ends with its first point and never touches itself, so the
/// polygons are valid as Simple Features.
struct Outlines {
  std::vector<std::uint64_t> labels;  ///< Ascending.
  std::vector<Index> label_starts{0};
  std::vector<Index> polygon_starts{0};
  std::vector<Index> ring_starts{0};
  /// x and y of each point in turn. The pixel in row y and column x extends to (x + 1, y + 1).
  std::vector<std::int32_t> points;
};

/// Follows the pixel edges, so the polygons cover the labels exactly. `labels` has two axes, and
/// is read as by `measure`.
Outlines outlines(const Slabs& labels, const OutlineOptions& options = {});

}  // namespace spectralcut
