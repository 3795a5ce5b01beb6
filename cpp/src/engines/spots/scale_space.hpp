// The Laplacian of Gaussian of one tile, at a few scales.
#pragma once

#include <vector>

#include "image/array.hpp"
#include "image/grid_geometry.hpp"

namespace spectralcut::engines::spots {

struct Scale {
  double sigma = 0;          ///< In pixels of an axis whose `aspect` is 1.
  Spacing increments{};      ///< The smoothing that leads here from the previous scale, in pixels.
  double noise_gain = 0;     ///< The standard deviation of the response to white noise of 1.
  double skewness_gain = 0;  ///< The skewness of the response to white noise with a skewness of 1.
  double center_weight = 0;  ///< The response at a single pixel of value 1.
};

/// The filters for one image.
struct FilterBank {
  /// `sigmas` ascend. Along each axis they are multiplied by `axis_aspect`, which is at most 1, and
  /// is 0 for the first axis of a 2-D image.
  FilterBank(const std::vector<double>& sigmas, const Spacing& axis_aspect);

  Spacing aspect;
  std::vector<Scale> scales;
  Index3 halo{};  ///< The input that a tile needs on each side.
};

/// The filtered arrays of one tile. An instance reuses its memory.
struct ScaleSpace {
  /// Fills the other arrays from `input`, which covers `tile` and its halo within the image.
  void compute_responses(const FilterBank& bank, const Box& tile);

  Array<float> input;
  std::vector<Array<float>> smoothed;
  /// The negated Laplacian, on the tile and one pixel around it.
  std::vector<Array<float>> responses;
};

}  // namespace spectralcut::engines::spots
