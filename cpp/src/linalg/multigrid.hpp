// Aggregation multigrid for a graph's Laplacian, with the K-cycle of Notay and Vassilevski (2008).
#pragma once

#include <deque>
#include <vector>

#include "linalg/csr_graph.hpp"
#include "linalg/panel.hpp"

namespace spectralcut::linalg {

/// The problem A x = lambda M x, with A = D - S + mu I and M = D + mu I, on a connected graph and
/// on ever coarser ones. Level 0 is the graph itself, and the last level has one node.
class Multigrid {
 public:
  /// The graph must outlive it.
  Multigrid(const CsrGraph& graph, double mu, int threads);

  std::size_t levels() const { return levels_.size(); }
  /// The diagonal of M.
  const std::vector<double>& masses(std::size_t level) const { return levels_[level].masses; }

  /// Returns the `count` nodes of `level` with the smallest A_ii / M_ii.
  std::vector<std::size_t> find_weakest_nodes(std::size_t level, std::size_t count) const;

  /// y = A x.
  void multiply(std::size_t level, const Panel& x, Panel& y) const;

  /// Interpolates `coarse`, from the next coarser level, to `level` as a piecewise constant.
  Panel prolongate(std::size_t level, const Panel& coarse) const;

  /// Tunes `precondition` for eigenvalues from `lowest` to `lowest + spread`.
  void set_target_interval(double lowest, double spread);

  /// Approximately solves (A - sigma M) x = b, for a sigma just below the target interval.
  void precondition(std::size_t level, const Panel& b, Panel& x);

 private:
  struct Level {
    const CsrGraph* graph = nullptr;
    Vector<std::int32_t> groups;  ///< Each node's index in the next level.
    std::vector<double> degrees;
    std::vector<double> masses;
    std::vector<double> potential;  ///< The diagonal of A minus the Laplacian.
    std::vector<double> shifted;    ///< The same for A - sigma M.
    std::vector<double> steps;      ///< The step sizes of the Jacobi smoother.
    Panel smoothed;
    /// Scratch for solve_coarse: two search directions and their products with A - sigma M.
    Panel residual, first, first_product, second, second_product;
  };

  void add_level();
  /// Solves for the level's `residual`, and leaves the result in its `first`.
  void solve_coarse(std::size_t level);

  int threads_;
  std::deque<CsrGraph> coarse_graphs_;
  std::vector<Level> levels_;
};

}  // namespace spectralcut::linalg
