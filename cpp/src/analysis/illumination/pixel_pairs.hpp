// Rates a background by its result, on a sample of pixels.
#pragma once

#include "analysis/illumination/block_means.hpp"

namespace spectralcut {

/// The distribution of the flattened pixels.
struct ClassStatistics {
  double deviation = 0;
  /// The log-likelihood per pixel that two Gaussians of equal variance gain over one. It is about
  /// zero for noise, texture and gradients.
  double gain = 0;
};

/// A sample of pixel pairs at a fixed horizontal or vertical lag.
class PixelPairs {
 public:
  PixelPairs(const GraySource& image, const BlockLayout& layout, int threads);

  /// Returns the largest fraction of the pairs' squared differences that is explained by which
  /// pairs one threshold on (image - `background`) separates. The boundary of a correct mask lies
  /// on the image's edges.
  double score_edges(const Array<double>& background) const;

  ClassStatistics measure_classes(const Array<double>& background) const;

  /// Returns the asymmetry of ExtremumSums at the scale of a stroke, on a sample of its own.
  double measure_asymmetry() const;

 private:
  Vector<double> subtract(const Array<double>& background) const;

  const GraySource& image_;
  const BlockLayout& layout_;
  double unit_ = 0;  ///< The reciprocal of the robust range of `levels_`.
  /// Pixels 2i and 2i + 1 are a pair.
  Vector<double> levels_;
  Vector<Index> block_indices_;
  Vector<double> differences_;  ///< One per pair.
};

}  // namespace spectralcut
