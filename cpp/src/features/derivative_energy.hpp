#pragma once

#include "image/array.hpp"

namespace spectralcut {

/// Returns six texture features of the 2-D `lightness`, at half its resolution: the logarithm of
/// the smoothed absolute x, y and xy derivatives, each at two scales.
Array<float> compute_derivative_energies(ArrayView<const float> lightness);

}  // namespace spectralcut
