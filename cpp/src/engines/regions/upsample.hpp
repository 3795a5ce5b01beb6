#pragma once

#include "features/superpixels/slic.hpp"

namespace spectralcut::engines::regions {

/// Upsamples about `count` superpixels from `image` by `factor`, to the pixels in `window`
/// of `reader`. Near a boundary, each pixel is assigned by its own color.
Runs upsample_superpixels(const Runs& superpixels, Index count, const WorkingImage& image,
                          const AppearanceReader& reader, const Box& window, int factor,
                          int threads);

}  // namespace spectralcut::engines::regions
