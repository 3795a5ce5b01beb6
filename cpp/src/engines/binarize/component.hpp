// The shape measures by which light letters are recognized.
#pragma once

#include <algorithm>
#include <cstdlib>

#include "engines/binarize/blocks.hpp"

namespace spectralcut::engines::binarize {

inline constexpr Index kMinLetterCount = 3;
/// The range of the letters' area relative to that of their background.
inline constexpr double kMinLetterArea = 0.01;
inline constexpr double kMaxLetterArea = 0.55;
/// A shape counts as convex if its perimeter exceeds its bounding box's by at most this fraction.
inline constexpr double kMaxWinding = 0.15;

/// The measures of a connected set of runs.
struct ComponentSums {
  std::int32_t parent = -1;  ///< The component to the left of the first run, which encloses it.
  bool is_dark = false;
  bool touches_border = false;
  Byte max_intensity = 0;  ///< At the centers of the runs.
  std::int32_t area = 0;
  Index perimeter = 0;
  std::int32_t left = INT32_MAX;
  std::int32_t right = 0;
  std::int32_t top = INT32_MAX;
  std::int32_t bottom = 0;

  void add(const ComponentSums& later) {
    *this = {area == 0 ? later.parent : parent,
             later.is_dark,
             touches_border || later.touches_border,
             std::max(max_intensity, later.max_intensity),
             area + later.area,
             perimeter + later.perimeter,
             std::min(left, later.left),
             std::max(right, later.right),
             std::min(top, later.top),
             later.bottom};
  }
};

/// A connected component of the dark or of the light pixels.
struct Component : ComponentSums {
  std::int32_t region = -1;      ///< The inverted region that it belongs to.
  std::int32_t child_count = 0;  ///< The components inside it that are larger than a block.
  bool is_in_word = false;
  Index hole_perimeter = 0;
  // Sums over the holes. Small holes are letters, convex shapes or noise; large ones are paper.
  std::int32_t letter_count = 0;
  std::int32_t letter_area = 0;
  std::int32_t isolated_letter_count = 0;
  std::int32_t small_hole_area = 0;
  Index small_hole_perimeter = 0;
  std::int32_t large_hole_count = 0;
  Index large_hole_box_perimeter = 0;

  Index box_perimeter() const { return 2 * (Index{right} - left + bottom - top); }
  double thickness() const { return static_cast<double>(area) / static_cast<double>(perimeter); }

  bool is_convex() const { return perimeter <= (1 + kMaxWinding) * box_perimeter(); }
  bool exceeds_block() const { return area > kBlockSize * kBlockSize; }
  /// Paper encloses more than the counters of a few letters.
  bool encloses_text() const { return child_count > 8; }

  /// Whether `other` has a similar extent across a row or a column, and follows closely along it.
  bool is_next_letter(const Component& other) const {
    const int x_overlap = std::min(right, other.right) - std::max(left, other.left);
    const int y_overlap = std::min(bottom, other.bottom) - std::max(top, other.top);
    const auto is_adjacent = [](int overlap, int gap, int extent) {
      return 2 * overlap > extent && 2 * std::abs(gap) < extent;
    };
    return is_adjacent(y_overlap, -x_overlap, std::max(bottom - top, other.bottom - other.top)) ||
           is_adjacent(x_overlap, -y_overlap, std::max(right - left, other.right - other.left));
  }

  bool has_concave_holes() const {
    return letter_count >= kMinLetterCount && letter_area > small_hole_area / 3;
  }

  /// A desk may surround the paper above and below a banner. More large holes make a ruled table.
  bool has_letters() const {
    return has_concave_holes() && 3 * isolated_letter_count < letter_count &&
           large_hole_count <= 2 && small_hole_area > kMinLetterArea * area &&
           small_hole_area < kMaxLetterArea * area;
  }

  bool has_simple_outline() const {
    const Index boxes = box_perimeter() + large_hole_box_perimeter;
    const Index winding = perimeter - small_hole_perimeter - boxes;
    return winding < kMaxWinding * std::min(boxes, small_hole_perimeter);
  }
};

}  // namespace spectralcut::engines::binarize
