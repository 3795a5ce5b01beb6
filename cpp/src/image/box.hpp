#pragma once

#include <algorithm>
#include <array>

#include "core/parallel.hpp"
#include "spectralcut/image_view.hpp"

namespace spectralcut {

/// A position or shape as (slice, row, column). An image with fewer axes has leading lengths of 1.
using Index3 = std::array<Index, 3>;

/// Pads `dims`, which has at most three entries, with `padding` in front.
inline Index3 to_index3(const Dims& dims, Index padding = 1) {
  Index3 result{padding, padding, padding};
  std::copy_backward(dims.begin(), dims.end(), result.end());
  return result;
}

/// The inverse of `to_index3`: returns the last `axis_count` entries of `values`.
inline Dims get_last_axes(const Index3& values, int axis_count) {
  Dims dims;
  for (int axis = 3 - axis_count; axis < 3; ++axis) dims.push_back(values[axis]);
  return dims;
}

inline Index count_elements(const Index3& shape) { return shape[0] * shape[1] * shape[2]; }

/// Returns the element strides of a row-major array of `shape`.
inline Index3 compute_strides(const Index3& shape) { return {shape[1] * shape[2], shape[2], 1}; }

inline int count_nonsingleton_axes(const Index3& shape) {
  return static_cast<int>(std::count_if(shape.begin(), shape.end(), [](Index n) { return n > 1; }));
}

/// An axis-aligned box of pixels or blocks, in the coordinates of the whole image.
struct Box {
  Index3 first{};
  Index3 shape{};

  Index end(int axis) const { return first[axis] + shape[axis]; }
  Index rows() const { return shape[0] * shape[1]; }
  Index3 row_start(Index row) const {
    return {first[0] + row / shape[1], first[1] + row % shape[1], first[2]};
  }

  /// Returns the index of `position` in a row-major array that covers this box.
  Index index_of(const Index3& position) const {
    return ((position[0] - first[0]) * shape[1] + position[1] - first[1]) * shape[2] + position[2] -
           first[2];
  }

  Box expanded(const Index3& margin) const {
    Box box = *this;
    for (int axis = 0; axis < 3; ++axis) {
      box.first[axis] -= margin[axis];
      box.shape[axis] += 2 * margin[axis];
    }
    return box;
  }

  Box intersected(const Box& bounds) const {
    Box box;
    for (int axis = 0; axis < 3; ++axis) {
      box.first[axis] = std::max(first[axis], bounds.first[axis]);
      box.shape[axis] = std::min(end(axis), bounds.end(axis)) - box.first[axis];
    }
    return box;
  }

  /// Returns the bounding box of this box and `other`.
  Box united(const Box& other) const {
    Box box;
    for (int axis = 0; axis < 3; ++axis) {
      box.first[axis] = std::min(first[axis], other.first[axis]);
      box.shape[axis] = std::max(end(axis), other.end(axis)) - box.first[axis];
    }
    return box;
  }

  /// Converts from blocks of `block_shape` to their pixels.
  Box upscaled(const Index3& block_shape) const {
    Box box = *this;
    for (int axis = 0; axis < 3; ++axis) {
      box.first[axis] *= block_shape[axis];
      box.shape[axis] *= block_shape[axis];
    }
    return box;
  }

  /// Converts from pixels to the blocks of `block_shape` that contain them.
  Box downscaled(const Index3& block_shape) const {
    Box box;
    for (int axis = 0; axis < 3; ++axis) {
      box.first[axis] = first[axis] / block_shape[axis];
      box.shape[axis] = divide_up(end(axis), block_shape[axis]) - box.first[axis];
    }
    return box;
  }
};

}  // namespace spectralcut
