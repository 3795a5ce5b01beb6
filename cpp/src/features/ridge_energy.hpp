// A texture filter bank: the mean height of lightness ridges per block, by direction and scale.
#pragma once

#include "features/appearance_grid.hpp"

namespace spectralcut {

/// Offsets to half of a pixel's neighbors. An image of n axes uses the first kDirectionCount[n].
inline constexpr Index3 kDirections[] = {{0, 0, 1}, {0, 1, 0}, {0, 1, 1}, {0, 1, -1}, {1, 0, 0}};
inline constexpr int kDirectionCount[] = {0, 1, 4, 5};

inline constexpr int kRidgeScaleCount = 3;
/// The distance in pixels beyond a block that its energies depend on.
inline constexpr Index kRidgeRadius = 1 << kRidgeScaleCount;

/// Writes one channel of `energies` for each scale and direction. The box of `energies` is in
/// blocks; the other parameters are those of `downsample_appearance`.
void compute_ridge_energies(const AppearanceReader& reader, const Index3& block_shape,
                            ArrayView<float> energies, int threads, const Index3& origin);

}  // namespace spectralcut
