#pragma once

#include <cstdint>

#include "image/pixel_reader.hpp"
#include "spectralcut/image_view.hpp"
#include "spectralcut/polarity.hpp"

namespace spectralcut {

/// Supplies gray intensities one run at a time, so that histograms and labeling need no gray copy
/// of the image. It is thread-safe.
class GraySource {
 public:
  static constexpr Index kRun = 4096;

  struct Buffers {
    alignas(64) unsigned char gray[kRun * sizeof(double)];
    alignas(64) std::uint8_t valid[kRun];
  };

  struct Run {
    const void* gray;           ///< Of the type that `visit_sample_type` gives for `type()`.
    const std::uint8_t* valid;  ///< Zero at invalid pixels; nullptr if all are valid.
  };

  virtual ~GraySource() = default;
  virtual PixelType type() const = 0;
  virtual const Dims& shape() const = 0;
  virtual std::optional<Flattening> flattening() const { return std::nullopt; }
  /// Reads `count` <= kRun pixels, starting at the row-major index `first`.
  virtual Run read(Index first, Index count, Buffers& buffers) const = 0;
  /// Returns the intensity at the row-major index `pixel`, or nothing if that pixel is invalid.
  std::optional<double> read_intensity(Index pixel) const;
};

/// Tasks are small enough to balance the threads on a small image, and long enough on a large one
/// for the hardware to prefetch.
inline Index get_pixels_per_task(Index pixels) { return pixels < (1 << 22) ? 1 << 15 : 1 << 18; }

/// The only channel of an image, or the Rec. 601 luma of RGB. `image` must outlive this object.
class ImageGray final : public GraySource {
 public:
  explicit ImageGray(const ImageView& image);
  explicit ImageGray(ImageView&&) = delete;

  PixelType type() const override { return reader_.image().type; }
  const Dims& shape() const override { return reader_.image().shape; }
  Run read(Index first, Index count, Buffers& buffers) const override;

 private:
  PixelReader reader_;
};

/// Permutes the axes of `image`, and of `labels` if not null, so that row-major order follows the
/// image's memory. Per-pixel operations are then equally fast on any transpose.
void sort_axes_by_stride(ImageView& image, LabelView* labels);
bool is_sorted_by_stride(const ImageView& image);

/// Writes the luma of an 8-bit RGB image to `buffer` and returns a view of it, so that the luma is
/// computed once for both the histogram and the labels. Returns nothing for other images.
std::optional<ImageView> stage_luma(const ImageView& image, const LabelView& buffer, int threads);

/// Replaces the empty (packed) strides of `image`, its mask and `labels` by explicit ones.
void make_strides_explicit(ImageView& image, LabelView* labels);

}  // namespace spectralcut
