#pragma once

#include <cstdint>

#include "image/array.hpp"

namespace spectralcut {

/// Morphological reconstruction by erosion of a 2-D array, with 4-connectivity. It lowers `marker`,
/// which must be at least `mask` everywhere, until each pixel has the lowest level at which it is
/// connected to a marker of that level through `mask`. This fills the basins of `mask` that contain
/// no low marker.
///
/// Each of at most `max_iterations` sweeps in all four directions follows a path around one or two
/// more bends. A result that has not converged is too high.
void reconstruct_by_erosion(ArrayView<const std::uint8_t> mask, ArrayView<std::uint8_t> marker,
                            int max_iterations, int threads);

}  // namespace spectralcut
