#pragma once

#include "image/strided_walk.hpp"

namespace spectralcut {

/// Returns the view of `shape` pixels that starts at `first`, which must lie within `image`.
inline ImageView crop_view(const ImageView& image, const Dims& first, const Dims& shape) {
  ImageView window = image;
  window.strides =
      resolve_strides(image.shape, image.strides, image.channels * size_of(image.type));
  window.mask_strides = resolve_strides(image.shape, image.mask_strides, 1);
  for (int axis = 0; axis < first.size(); ++axis) {
    window.data = static_cast<const char*>(window.data) + first[axis] * window.strides[axis];
    if (window.mask) window.mask += first[axis] * window.mask_strides[axis];
  }
  window.shape = shape;
  return window;
}

}  // namespace spectralcut
