// Finite differences in units of `spacing`, with the conventions of filters/gaussian.hpp. The halo
// is one pixel, and an invalid pixel stays NaN.
#pragma once

#include "image/array.hpp"
#include "image/grid_geometry.hpp"

namespace spectralcut {

/// Uses central differences, and one-sided differences beside an invalid pixel.
void compute_gradient_magnitude(ArrayView<const float> input, const Spacing& spacing,
                                ArrayView<float> output);

/// The sum of the second differences. An invalid neighbor is replaced by the center pixel.
void compute_laplacian(ArrayView<const float> input, const Spacing& spacing,
                       ArrayView<float> output);

}  // namespace spectralcut
