#pragma once

#include "image/array.hpp"
#include "image/gray_source.hpp"

namespace spectralcut {

/// Maps an intensity to (intensity - `origin`) * `scale`.
struct IntensityMap {
  double origin = 0;
  double scale = 1;
};

/// Reads the pixels of `output.box()`, which is in the coordinates of `source`. Invalid pixels
/// become NaN, and the others are clamped to +-1e18, so that their squares are finite.
void read_gray(const GraySource& source, const IntensityMap& map, ArrayView<float> output);

/// The same for `count` pixels of `type` that have already been read.
void convert_run(const GraySource::Run& run, PixelType type, Index count, const IntensityMap& map,
                 float* output);

/// Views the part `box` of `array` as an image with three axes.
ImageView view_as_image(ArrayView<const float> array, const Box& box);

}  // namespace spectralcut
