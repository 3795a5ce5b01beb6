// Separates background from objects on a coarse grid of block means.
#pragma once

#include <optional>

#include "core/function_ref.hpp"
#include "image/array.hpp"
#include "spectralcut/flatten.hpp"

namespace spectralcut {

class PixelPairs;

struct Background {
  Array<double> levels;
  Polarity polarity;
  bool has_objects;  ///< False if the block means show only illumination and noise.
};

/// Removes the objects from each plane of `means` with the smallest window that leaves it smooth.
/// The default `polarity` is the one that leaves it smoother or, if both are equal, the sign of the
/// skewness. Blocks without a valid pixel hold NaN.
///
/// The pixels of `get_pairs()` rate a background by its result. They override the estimated
/// polarity if the other one is clearly better, and select a wider window or a constant background
/// if flattening is harmful.
Background find_background(Array<double> means, std::optional<Polarity> polarity,
                           FunctionRef<const PixelPairs&()> get_pairs, int threads);

}  // namespace spectralcut
