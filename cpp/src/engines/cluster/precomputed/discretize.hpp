// Converts the eigenvectors of a connected graph to cluster labels.
#pragma once

#include <vector>

#include "linalg/csr_graph.hpp"

namespace spectralcut::engines::cluster {

struct Discretization {
  linalg::FloatMatrix embedding;     ///< count x nodes; each node's column has unit length.
  std::vector<std::int32_t> labels;  ///< Below count.
};

/// Runs k-means on the unit rows of the first `count` columns of `vectors`.
Discretization discretize_eigenvectors(const linalg::CsrGraph& graph, const linalg::Matrix& vectors,
                                       std::size_t count, int threads);

}  // namespace spectralcut::engines::cluster
