#pragma once

#include <cstdint>

#include "image/strided_walk.hpp"
#include "spectralcut/image_view.hpp"

namespace spectralcut {

/// Converts any ImageView to packed runs, so that kernels need not handle strides, byte order,
/// alignment or half floats. Pixel indices are row-major. It never allocates, and is thread-safe.
/// The view must outlive it.
class PixelReader {
 public:
  /// A run of this many pixels fits in the L1 cache together with a few buffers.
  static constexpr Index kRun = 2048;

  /// Throws if the view is malformed or empty.
  explicit PixelReader(const ImageView& image);
  explicit PixelReader(ImageView&&) = delete;

  const ImageView& image() const { return image_; }

  /// Reads the samples of `channel`, where T is the type that `visit_sample_type` gives. Returns
  /// the image's own memory if the run is packed, and otherwise fills and returns `buffer`.
  template <class T>
  const T* read_samples(Index first, Index count, int channel, T* buffer) const {
    return static_cast<const T*>(read(first, count, channel * image_.channel_stride, buffer));
  }

  /// Writes (sample - offset) * scale for `channel`. Invalid pixels may give NaN.
  void read_floats(Index first, Index count, int channel, double offset, double scale,
                   float* out) const;

  /// Returns one byte per pixel, zero at invalid pixels, or nullptr if all `count` pixels are
  /// valid. The result points to the mask's own memory or to `buffer`.
  const std::uint8_t* read_validity(Index first, Index count, std::uint8_t* buffer) const;

  /// False when the type and the view rule out any invalid pixel.
  bool may_be_invalid() const { return image_.mask || may_be_invalid_by_value(); }
  /// As `may_be_invalid`, but it ignores the mask.
  bool may_be_invalid_by_value() const;

 private:
  const void* read(Index first, Index count, Index channel_offset, void* buffer) const;
  template <class T>
  bool mask_invalid_values(Index first, Index count, std::uint8_t* valid) const;

  const ImageView& image_;
  StridedWalk pixels_;
  StridedWalk mask_;
  Index sample_bytes_;
};

/// Throws NoValidPixelsError.
[[noreturn]] void fail_no_valid_pixel();

}  // namespace spectralcut
