#pragma once

#include <vector>

#include "engines/select/superpixel_graph.hpp"

namespace spectralcut::engines::select {

/// Returns, for each superpixel, a probability that it belongs to the same uniform surface as the
/// superpixels with nonzero `weights`. It is 0 everywhere if those differ from each other.
NodeValues match_uniform_surface(const SuperpixelGraph& graph, const NodeValues& weights);

/// The foreground-to-background log likelihood ratio of each codeword. It varies with position,
/// because a color may be foreground in one area and background in another.
class ColorModel {
 public:
  ColorModel() = default;
  explicit ColorModel(const SuperpixelGraph& graph);

  /// Fits the model to superpixels with the weights `foreground` and `background`. The result is
  /// `global_weight` times the ratio over the whole window plus `local_weight` times a local one.
  void fit(const NodeValues& foreground, const NodeValues& background, float global_weight,
           float local_weight);

  /// Returns the log ratio of each codeword at the centroid of `superpixel`.
  CodewordValues interpolate_log_ratios(std::size_t superpixel) const;
  /// Returns the mean log ratio over the blocks of each superpixel.
  NodeValues compute_mean_log_ratios() const;
  /// The Bhattacharyya coefficient of the foreground and background histograms of the last fit.
  float overlap() const { return overlap_; }

 private:
  /// The four points of a coarse grid around a centroid, with their bilinear weights.
  struct BilinearStencil {
    std::array<std::size_t, 4> points;
    std::array<float, 4> weights;
  };

  CodewordValues smooth_histogram(const CodewordValues& histogram) const;

  const std::vector<Superpixel>* superpixels_ = nullptr;
  std::vector<CodewordValues> codeword_affinity_;  ///< Each row sums to 1.
  std::vector<BilinearStencil> stencils_;          ///< One for each superpixel.
  std::vector<CodewordValues> log_ratios_;         ///< One for each grid point.
  float overlap_ = 0;
};

}  // namespace spectralcut::engines::select
