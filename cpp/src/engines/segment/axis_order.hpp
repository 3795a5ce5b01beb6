// Every step works along rows and has a cost per row. An image with short rows is therefore read
// through a view whose axes are sorted from the shortest to the longest.
#pragma once

#include <array>
#include <vector>

#include "image/box.hpp"
#include "image/strided_walk.hpp"
#include "spectralcut/segment.hpp"

namespace spectralcut::engines::segment {

/// A permutation of the axes. Calling it permutes the argument's axes, and copies no pixel.
struct AxisOrder {
  /// The source axis of each axis. The leading axes that the image lacks are not moved.
  std::array<std::int32_t, 3> sources{0, 1, 2};

  static AxisOrder choose(const Index3& extent, int axis_count) {
    // Rows of kMinLength amortize their cost, and reading across them would waste the cache.
    constexpr Index kMinLength = 32, kMinGain = 4;
    AxisOrder order;
    if (extent[2] < kMinLength && std::max(extent[0], extent[1]) >= kMinGain * extent[2]) {
      std::stable_sort(order.sources.end() - axis_count, order.sources.end(),
                       [&](auto a, auto b) { return extent[a] < extent[b]; });
    }
    return order;
  }

  bool is_identity() const { return sources == AxisOrder().sources; }

  AxisOrder inverse() const {
    AxisOrder order;
    for (std::int32_t axis = 0; axis < 3; ++axis) order.sources[sources[axis]] = axis;
    return order;
  }

  template <class T>
  std::array<T, 3> operator()(const std::array<T, 3>& values) const {
    return {values[sources[0]], values[sources[1]], values[sources[2]]};
  }
  Box operator()(const Box& box) const { return {(*this)(box.first), (*this)(box.shape)}; }
  Dims operator()(const Dims& dims) const {
    return get_last_axes((*this)(to_index3(dims)), dims.size());
  }

  ImageView operator()(ImageView image) const {
    const Index pixel_bytes = image.channels * size_of(image.type);
    image.strides = (*this)(resolve_strides(image.shape, image.strides, pixel_bytes));
    image.mask_strides = (*this)(resolve_strides(image.shape, image.mask_strides, 1));
    image.shape = (*this)(image.shape);
    return image;
  }

  Patch operator()(Patch patch) const {
    if (is_identity()) return patch;
    patch.image = (*this)(patch.image);
    patch.origin = (*this)(patch.origin);
    patch.extent = (*this)(patch.extent);
    if (patch.partition) patch.partition = (*this)(*patch.partition);
    if (patch.seeds) patch.seeds = (*this)(*patch.seeds);
    return patch;
  }

  std::vector<Patch> operator()(std::vector<Patch> patches) const {
    for (Patch& patch : patches) patch = (*this)(patch);
    return patches;
  }

  /// Repacks `values`, which are in this order with `channels` per pixel, in the original `shape`.
  template <class T>
  std::vector<T> restore(std::vector<T> values, const Dims& shape, Index channels = 1) const {
    if (is_identity()) return values;
    std::vector<T> restored(values.size());
    const StridedWalk walk((*this)(shape), (*this)(packed_strides(shape, channels)), channels);
    walk.for_each_row_segment(0, shape.product(), [&](Index offset, Index done, Index length) {
      for (Index c = 0; c < channels; ++c) {
        for (Index i = 0; i < length; ++i)
          restored[offset + i * walk.step() + c] = values[(done + i) * channels + c];
      }
    });
    return restored;
  }
};

}  // namespace spectralcut::engines::segment
