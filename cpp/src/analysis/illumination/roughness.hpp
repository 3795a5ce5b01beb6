// Second differences within the planes of a grid of block means.
#pragma once

#include <cmath>

#include "core/compiler.hpp"
#include "image/array.hpp"

namespace spectralcut {

SPECTRALCUT_KERNEL double second_difference(const double* block, Index step) {
  return std::abs((block[-step] - block[0]) + (block[step] - block[0]));
}

/// Returns the largest second difference that noise alone explains.
double estimate_noise_floor(const Array<double>& grid, int threads);

/// Illumination has small second differences and objects large ones, so this measures the objects.
double measure_roughness(const Array<double>& grid, double floor, int threads);

/// Returns the asymmetry of ExtremumSums between adjacent blocks, which even a few small objects
/// dominate. Differences are divided by `unit`, so that their cubes do not overflow.
double measure_asymmetry(const Array<double>& grid, double unit, int threads);

/// Whether the second differences over a sixth of `grid` are clearly smaller than the first
/// differences, as for illumination. Remnants of objects have more curvature.
bool is_low_frequency(const Array<double>& grid);

}  // namespace spectralcut
