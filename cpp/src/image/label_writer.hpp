#pragma once

#include <cstdint>

#include "core/errors.hpp"
#include "image/strided_walk.hpp"

namespace spectralcut {

/// Writes runs of labels to a LabelView with any strides. It is thread-safe.
class LabelWriter {
 public:
  LabelWriter(const Dims& shape, const LabelView& labels)
      : data_(labels.data), walk_(shape, labels.strides, 1) {
    if (!data_) fail("the label buffer is null");
  }

  /// Calls `fill(pointer)` to produce `count` labels. The pointer leads into the view if the run is
  /// contiguous there, and otherwise to `buffer`, which is then scattered.
  template <class Fill>
  void write(Index first, Index count, std::uint8_t* buffer, Fill&& fill) const {
    const auto packed = walk_.packed_offset(first, count, 1);
    fill(packed ? data_ + *packed : buffer);
    if (packed) return;
    const Index stride = walk_.step();
    walk_.for_each_row_segment(first, count, [&](Index offset, Index done, Index length) {
      std::uint8_t* destination = data_ + offset;
      const std::uint8_t* source = buffer + done;
      for (Index i = 0; i < length; ++i) destination[i * stride] = source[i];
    });
  }

 private:
  std::uint8_t* data_;
  StridedWalk walk_;
};

}  // namespace spectralcut
