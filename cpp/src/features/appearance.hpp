// Appearance: pixel values as floats on a common scale for all sample types. It is CIE Lab for RGB,
// and otherwise about 0 to 100 per channel. The robust range is quantized to 4,096 steps.
#pragma once

#include <cstdint>
#include <vector>

#include "image/pixel_reader.hpp"
#include "spectralcut/image_view.hpp"

namespace spectralcut {

/// Maps each channel's robust range to [0, 1], as (sample - offset) * gain. RGB channels share one
/// range, from black to the robust maximum, so that 12-bit and dim images span the range of Lab.
struct AppearanceScale {
  bool rgb = false;
  std::vector<double> offset;
  std::vector<double> gain;
};

/// Estimates one scale for `images` with the same channels, from a few thousand pixels. Only the
/// most extreme few are ignored, so mask outliers first. Throws if no pixel is valid.
AppearanceScale estimate_appearance_scale(const std::vector<ImageView>& images);

/// Reads runs of pixels as appearance. It is thread-safe, and the view must outlive it.
class AppearanceReader {
 public:
  AppearanceReader(const ImageView& image, AppearanceScale scale);
  AppearanceReader(ImageView&&, AppearanceScale) = delete;

  const ImageView& image() const { return pixels_.image(); }
  int channels() const { return image().channels; }

  /// Writes channel c of pixel first + i to planes[c * stride + i]. Every value is finite: large
  /// outliers are clamped, and invalid pixels give zero. Returns what PixelReader::read_validity
  /// does, so null if the whole run is valid; `valid_buffer` holds `count` bytes.
  const std::uint8_t* read(Index first, Index count, float* planes, Index stride,
                           std::uint8_t* valid_buffer) const;

  const PixelReader& pixels() const { return pixels_; }
  const AppearanceScale& scale() const { return scale_; }

 private:
  PixelReader pixels_;
  AppearanceScale scale_;
};

}  // namespace spectralcut
