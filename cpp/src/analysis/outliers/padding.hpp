// Distinguishes constant padding (rotation corners, CT padding, margins) from a constant
// background.
#pragma once

#include <optional>

#include "analysis/histogram/workspace.hpp"
#include "core/function_ref.hpp"
#include "image/box.hpp"

namespace spectralcut {

struct Padding {
  Index sample;  ///< The index of a sample that holds the padding value.
  /// The value is rare in the content and far from it, so it identifies the padding pixels.
  /// Otherwise only their position outside a rectangle does.
  bool is_distinct;
};

/// Returns the padding, if there is any. The samples form a row-major grid of `shape` that includes
/// the image borders. `distance(i, j)` is zero if the samples i and j are equal, NaN if either is
/// invalid, and otherwise positive.
///
/// Padding touches a corner, and surrounds one large region of content with a sharp or a straight
/// edge. A background also appears between objects, or surrounds a small, rounded one. Synthetic
/// content, which has no noise or texture, has no padding.
std::optional<Padding> find_padding(const Index3& shape, FunctionRef<double(Index, Index)> distance,
                                    Scratch& scratch);

/// Returns the first or last layer of `box` along `axis`.
inline Box get_face(Box box, int axis, bool is_last) {
  if (is_last) box.first[axis] = box.end(axis) - 1;
  box.shape[axis] = 1;
  return box;
}

/// Removes faces from `box` while `is_padding(face)`. At least one element remains.
inline Box trim_box(Box box, FunctionRef<bool(const Box&)> is_padding) {
  for (int axis = 0; axis < 3; ++axis) {
    for (const bool is_last : {false, true}) {
      for (; box.shape[axis] > 1 && is_padding(get_face(box, axis, is_last)); --box.shape[axis])
        box.first[axis] += is_last ? 0 : 1;
    }
  }
  return box;
}

}  // namespace spectralcut
