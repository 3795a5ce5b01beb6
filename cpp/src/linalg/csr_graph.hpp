// Large sparse graphs in compressed sparse row form, and the eigenproblem of their cuts.
#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "linalg/eigensolver.hpp"

namespace spectralcut::linalg {

/// An undirected graph with positive weights and no loops. The edges of node i have the indices
/// [starts[i], starts[i + 1]), so each edge is stored at both of its ends.
struct CsrGraph {
  std::vector<std::size_t> starts{0};
  std::vector<std::int32_t> neighbors;
  std::vector<double> weights;

  std::size_t node_count() const { return starts.size() - 1; }
  std::size_t edge_count() const { return neighbors.size(); }

  void reserve(std::size_t count) {
    neighbors.reserve(count);
    weights.reserve(count);
  }
  /// Appends an edge to the current node. Call `end_node` after each node's edges.
  void add_edge(std::int32_t neighbor, double weight) {
    neighbors.push_back(neighbor);
    weights.push_back(weight);
  }
  void end_node() { starts.push_back(edge_count()); }
};

/// Returns the total edge weight of each node.
std::vector<double> compute_degrees(const CsrGraph& graph);

/// Partitions the nodes of a connected graph into strongly coupled groups of two or more (after
/// Vanek, Mandel and Brezina, 1996). Returns each node's group, numbered from 0.
Vector<std::int32_t> aggregate_nodes(const CsrGraph& graph);

/// Returns the quotient graph of `groups`, with the weights of parallel edges summed.
CsrGraph contract_groups(const CsrGraph& graph, const Vector<std::int32_t>& groups);

/// Returns the `count` leading solutions of S x = nu (D + mu I) x on a connected graph, scaled as
/// by solve_cut_eigenproblem. It stops when an iteration rotates no vector by more than about
/// `tolerance` radians.
///
/// An iteration takes O(edges x count + nodes x count^2). The iteration count hardly depends on the
/// graph's size or on the eigengap. At the iteration limit, which many nearly equal eigenvalues can
/// cause, it returns the current vectors. It can miss an eigenvector that is localized on a few
/// nodes and return the next one. The result is independent of `threads`.
Eigenpairs solve_sparse_cut_eigenproblem(const CsrGraph& graph, double mu, std::size_t count,
                                         double tolerance, int threads);

}  // namespace spectralcut::linalg
