// Appearance averaged over blocks of pixels, so that a large image is never stored as floats.
#pragma once

#include <cstdint>

#include "features/appearance.hpp"
#include "image/array.hpp"
#include "linalg/kmeans.hpp"

namespace spectralcut {

/// Both arrays have the same box.
struct AppearanceGrid {
  Array<float> values;        ///< Zero in invalid blocks.
  Array<std::uint8_t> valid;  ///< 1 if the block contains a valid pixel, else 0.
};

/// Views each pixel of `array` as a point with one coordinate per channel.
inline linalg::PlanarPoints as_planar_points(ArrayView<const float> array) {
  const auto count = static_cast<std::size_t>(array.pixel_count());
  return {array.data(), count, static_cast<std::size_t>(array.channel_count()), count};
}

/// Averages the valid pixels in each block of `block_shape` pixels. `blocks` is the result's box,
/// in block coordinates, and may extend beyond the image on any side. The reader's first pixel is
/// at pixel coordinates `origin`.
AppearanceGrid downsample_appearance(const AppearanceReader& reader, const Index3& block_shape,
                                     const Box& blocks, int threads, const Index3& origin = {});

/// Downsamples the whole image.
AppearanceGrid downsample_appearance(const AppearanceReader& reader, const Index3& block_shape,
                                     int threads);

}  // namespace spectralcut
