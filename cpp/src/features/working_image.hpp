#pragma once

#include <cstdint>
#include <vector>

#include "analysis/outliers/inlier_views.hpp"
#include "features/appearance_grid.hpp"

namespace spectralcut {

/// A 2-D image in weighted appearance units, at the resolution of the analysis.
struct WorkingImage {
  Array<float> colors;     ///< Invalid pixels have the color of the nearest valid one.
  Array<float> band_mean;  ///< Replaces lightness in multispectral images; otherwise empty.
  Array<std::uint8_t> valid;
  Index valid_count = 0;

  int height() const { return static_cast<int>(valid.height()); }
  int width() const { return static_cast<int>(valid.width()); }
  ArrayView<const float> lightness() const {
    return (band_mean.empty() ? colors : band_mean).channel(0);
  }
};

/// Returns the multiplier of an appearance channel of `image` in a working image.
float get_channel_gain(const ImageView& image, int channel);

/// Multiplies each channel of `colors`, the appearance of `image`, by its gain.
void apply_channel_gains(const ImageView& image, ArrayView<float> colors, int threads);

/// Detects the outliers of a 2-D image and estimates its appearance scale, once for any number of
/// resolutions. The image must have a valid pixel and outlive this object.
class WorkingImageReader {
 public:
  WorkingImageReader(const ImageView& image, int threads);

  /// Reads the source pixels, outliers included.
  const AppearanceReader& source() const { return source_; }

  /// Averages the pixels of `window` in blocks of `factor` x `factor`. A no-data area remains as an
  /// ordinary color, but impulses are replaced, since they would look like edges and texture.
  WorkingImage read(const Box& window, Index factor) const;

 private:
  std::vector<ImageBlock> blocks_;
  OutlierModel outliers_;
  AppearanceReader source_;
  InlierViews without_impulses_;
  int threads_;
};

}  // namespace spectralcut
