// Resampling by integer factors, with the conventions of filters/gaussian.hpp. Blocks are counted
// from coordinate 0, so they are the same for every tile.
#pragma once

#include "image/array.hpp"

namespace spectralcut {

/// Writes the mean of the valid pixels in each block of `block_shape` pixels, or NaN if there is
/// none. `output` has a box within `input.box().downscaled(block_shape)`.
void downsample_mean(ArrayView<const float> input, const Index3& block_shape,
                     ArrayView<float> output);

/// Interpolates linearly between the centers of blocks. A pixel is NaN if its own block is, and an
/// invalid neighbor is replaced by that block. `output` has a box within
/// `input.box().upscaled(block_shape)`. The halo is one block.
void upsample_linear(ArrayView<const float> input, const Index3& block_shape,
                     ArrayView<float> output);

}  // namespace spectralcut
