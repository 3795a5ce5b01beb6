// Finds and weights the nearest landmarks of each point.
#pragma once

#include <cstdint>

#include "engines/cluster/points.hpp"

namespace spectralcut::engines::cluster {

using IndexMatrix = linalg::BasicMatrix<std::int32_t>;

/// The nearest landmarks of one tile of points. Each matrix has a row per rank, nearest first.
class NearestLandmarks {
 public:
  explicit NearestLandmarks(const NeighborKernel& kernel);

  /// `landmarks` is count x dims, with at least as many rows as there are neighbors.
  void find(const FloatMatrix& tile, const float* landmarks, std::size_t count);

  std::size_t count() const { return weights_.rows(); }
  const IndexMatrix& landmarks() const { return landmarks_; }
  /// A point's weights decrease with rank and sum to 1.
  const FloatMatrix& weights() const { return weights_; }

  /// Each point's squared distance from its nearest landmark.
  const float* nearest_distances() const { return distances_.row(0); }

  /// Returns u of the second nearest landmark of `point` minus u of the nearest, before clamping.
  float get_margin(std::size_t point) const;

 private:
  NeighborKernel kernel_;
  FloatMatrix candidates_;
  IndexMatrix displaced_;
  IndexMatrix landmarks_;
  FloatMatrix distances_;
  FloatMatrix weights_;
};

}  // namespace spectralcut::engines::cluster
