#pragma once

#include <cstdint>

#include "features/superpixels/slic.hpp"

namespace spectralcut {

inline constexpr std::size_t kColorCodewords = 64;
inline constexpr std::size_t kTextureCodewords = 16;

/// The superpixels of a working image, and the quantized features that describe them.
struct Oversegmentation {
  Runs superpixels;
  Index nominal_count = 0;  ///< The number of superpixels that was requested from SLIC.
  /// The resolution of `superpixels`: that of the working image, unless they were upsampled.
  Index3 shape{};
  int factor = 1;

  linalg::FloatMatrix color_codebook;
  Array<std::uint8_t> color_codewords;
  Array<std::uint8_t> texture_codewords;  ///< At half the resolution of the working image.
};

Oversegmentation oversegment_image(const WorkingImage& image, int threads);

}  // namespace spectralcut
