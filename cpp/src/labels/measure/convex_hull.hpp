// Convex hulls of objects, as scikit-image defines them: of the midpoints of the pixels' faces.
// Coordinates are doubled, so that these points are integers and all predicates are exact.
#pragma once

#include <vector>

#include "image/grid_geometry.hpp"

namespace spectralcut {

/// The pixels [first, end) of the row `y` in the plane `z`.
struct RowSpan {
  std::int32_t z, y, first, end;
};

class ConvexHull {
 public:
  /// `spans` is not empty, and is in row-major order. `axis_count` is 2 or 3.
  void build(const std::vector<RowSpan>& spans, int axis_count);

  /// Writes the pixels whose centers lie in the hull or on its boundary, in row-major order.
  void rasterize(std::vector<RowSpan>& spans);

  /// The largest distance between two points of the hull.
  double compute_diameter(const Spacing& spacing) const;
  /// The smallest distance between two parallel lines or planes that enclose the hull.
  double compute_width(const Spacing& spacing) const;

 private:
  /// A triangle of indices into `vertices_`, counterclockwise around its outward `normal`.
  struct Face {
    std::array<std::int32_t, 3> corners;
    Index3 normal;
    Index offset;  ///< The hull satisfies dot(normal, point) <= offset.
  };

  void append_polygon(const RowSpan* first, const RowSpan* end, Index z, Index margin);
  void add_face(std::int32_t a, std::int32_t b, std::int32_t c);
  void build_polyhedron();
  double compute_edge_pair_width(const Spacing& spacing) const;

  /// In 2-D these are the polygon in order, and `faces_` is empty.
  std::vector<Index3> vertices_;
  std::vector<Face> faces_;
  Box box_;  ///< Of the pixels.
  std::vector<std::array<Index, 2>> row_limits_;
};

}  // namespace spectralcut
