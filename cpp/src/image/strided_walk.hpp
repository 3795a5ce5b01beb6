#pragma once

#include <algorithm>

#include "spectralcut/image_view.hpp"

namespace spectralcut {

/// Returns `strides` after validating them against `shape`, or packed strides if they are empty.
Dims resolve_strides(const Dims& shape, const Dims& strides, Index pixel_bytes);

/// Maps runs of row-major pixel indices to byte offsets.
class StridedWalk {
 public:
  /// Empty `strides` mean packed pixels of `pixel_bytes`. Axes that are contiguous in memory are
  /// merged, so a packed array is one long row.
  StridedWalk(const Dims& shape, const Dims& strides, Index pixel_bytes);

  /// Bytes from one pixel of a row to the next.
  Index step() const { return strides_[axis_count_ - 1]; }

  /// Calls `visit(byte_offset, pixels_before, length)` for each segment of the run within one row.
  template <class Visit>
  void for_each_row_segment(Index first, Index count, Visit&& visit) const {
    const int last = axis_count_ - 1;
    if (last == 0) return visit(first * step(), Index{0}, count);
    Index position[Dims::kMaxAxes];
    Index offset = 0;
    for (int axis = last; axis >= 0; first /= shape_[axis--]) {
      position[axis] = first % shape_[axis];
      offset += position[axis] * strides_[axis];
    }
    for (Index done = 0; done < count;) {
      const Index length = std::min(count - done, shape_[last] - position[last]);
      visit(offset, done, length);
      done += length;
      for (int axis = last; axis >= 0; --axis) {
        if (axis < last && position[axis] + 1 < shape_[axis]) {
          ++position[axis];
          offset += strides_[axis];
          break;
        }
        offset -= position[axis] * strides_[axis];
        position[axis] = 0;
      }
    }
  }

  /// Returns the byte offset of the run if it is contiguous, with items of `item_bytes`.
  std::optional<Index> packed_offset(Index first, Index count, Index item_bytes) const {
    if (step() != item_bytes) return std::nullopt;
    if (axis_count_ == 1) return first * item_bytes;
    if (first % shape_[axis_count_ - 1] + count > shape_[axis_count_ - 1]) return std::nullopt;
    Index start = 0;
    for_each_row_segment(first, 1, [&](Index offset, Index, Index) { start = offset; });
    return start;
  }

 private:
  Index shape_[Dims::kMaxAxes];
  Index strides_[Dims::kMaxAxes];
  int axis_count_ = 0;
};

}  // namespace spectralcut
