// A sampled variogram of appearance, which separates noise from detail.
#pragma once

#include "engines/segment/preprocessing.hpp"

namespace spectralcut::engines::segment {

/// Variances are summed over the channels. A semivariance is half the mean squared difference.
struct Variogram {
  double total_variance = 0.0;
  double noise_variance = 0.0;   ///< The semivariance at lag 1 without the edges.
  double semivariance_1 = 0.0;   ///< At lag 1, and at least `noise_variance`.
  double semivariance_2 = 0.0;   ///< At lag 2.
  double mean_distance_2 = 0.0;  ///< The mean Euclidean difference at lag 2; at least the noise.
};

/// Reads small windows, so that the cost does not depend on the image's size. About one pixel of
/// `patches` in `pixels_per_valid` is valid.
Variogram sample_variogram(const std::vector<Patch>& patches, Index pixels_per_valid,
                           const Preprocessing& preprocessing);

}  // namespace spectralcut::engines::segment
