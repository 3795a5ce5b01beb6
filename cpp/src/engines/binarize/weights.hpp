#pragma once

#include "spectralcut/binarize.hpp"

namespace spectralcut::engines::binarize {

/// The weights that bench/fit_binarize.py fits to drawn pages. It reads them from this file.
struct Weights {
  // Canny's thresholds are at least these multiples of the gradient of the paper's texture.
  double high_per_texture = 1.0;
  double low_per_texture = 0.5;
  // The contrast at the boundary of a stroke is a weighted sum of the highest contrast among the
  // pixel's neighbors (with another weight if it is no seed), the lowest one, its white top-hat,
  // the highest contrast in the adjacent blocks, and the paper's intensity.
  double boundary_per_max = 0.215;
  double boundary_per_max_outside = 0.65;
  double boundary_per_min = 0.378;
  double boundary_per_top_hat = 0.5;
  double boundary_per_nearby = 0.1;
  double boundary_per_paper = 0.018;
};

/// `binarize` with other than the default weights. A pixel of `page` is `bin_size` pixels of the
/// scan wide.
PageCounts binarize_with_weights(const ImageView& page, const LabelView& labels,
                                 const Weights& weights, int threads, int bin_size = 1);

}  // namespace spectralcut::engines::binarize
