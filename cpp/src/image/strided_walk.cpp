#include "image/strided_walk.hpp"

#include "core/errors.hpp"

namespace spectralcut {
namespace {

void check_strides(const Dims& shape, const Dims& strides) {
  if (!strides.empty() && strides.size() != shape.size()) {
    fail("strides must have one entry for each of the ", shape.size(), " axes, got ",
         strides.size());
  }
}

}  // namespace

Dims resolve_strides(const Dims& shape, const Dims& strides, Index pixel_bytes) {
  check_strides(shape, strides);
  return strides.empty() ? packed_strides(shape, pixel_bytes) : strides;
}

StridedWalk::StridedWalk(const Dims& shape, const Dims& strides, Index pixel_bytes) {
  check_strides(shape, strides);
  for (int axis = 0; axis < strides.size(); ++axis) {
    if (shape[axis] == 1) continue;
    if (axis_count_ && strides_[axis_count_ - 1] == strides[axis] * shape[axis]) {
      shape_[axis_count_ - 1] *= shape[axis];
    } else {
      shape_[axis_count_++] = shape[axis];
    }
    strides_[axis_count_ - 1] = strides[axis];
  }
  if (axis_count_ == 0) {
    shape_[0] = shape.product();
    strides_[0] = pixel_bytes;
    axis_count_ = 1;
  }
}

}  // namespace spectralcut
