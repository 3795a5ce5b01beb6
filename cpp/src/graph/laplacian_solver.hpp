#pragma once

#include <functional>
#include <vector>

#include "linalg/cut.hpp"

namespace spectralcut {

/// Solves (L + diag(data_weights)) x = data_weights * targets, where L is the Laplacian of a nearly
/// planar graph. With large weights at a few seeds, x holds the random walker's probabilities
/// (Grady 2006).
class LaplacianSolver {
 public:
  using Values = std::vector<float>;
  using Solver = std::function<Values(const Values& targets)>;

  LaplacianSolver() = default;
  /// Computes a fill-reducing ordering for the Cholesky factor. `edges` lists each edge once.
  LaplacianSolver(std::size_t node_count, const std::vector<linalg::Edge>& edges);

  /// Replaces the weights of the edges. The ordering does not depend on them.
  void set_edges(const std::vector<linalg::Edge>& edges);

  /// Returns a thread-safe function that maps `targets` to x. Every entry of `data_weights` must be
  /// positive. This object must outlive the function.
  Solver factorize(Values data_weights) const;

 private:
  std::vector<int> permutation_;  ///< The matrix row of each node.
  // The upper triangle of L in compressed columns, so each column ends with its diagonal entry.
  std::vector<int> column_starts_;
  std::vector<int> rows_;
  std::vector<double> entries_;
};

}  // namespace spectralcut
