#pragma once

#include <vector>

#include "linalg/csr_graph.hpp"

namespace spectralcut {

/// The connected components of a graph, in the order of their first nodes.
class GraphComponents {
 public:
  /// `graph` must outlive this object.
  explicit GraphComponents(const linalg::CsrGraph& graph);

  std::size_t count() const { return starts_.size() - 1; }
  std::size_t size(std::size_t component) const {
    return starts_[component + 1] - starts_[component];
  }
  /// The nodes of `component` in breadth-first order, which keeps neighbors close in memory.
  const std::int32_t* nodes(std::size_t component) const { return &order_[starts_[component]]; }
  /// Returns the subgraph of `component`, with its nodes numbered in the order of `nodes`.
  linalg::CsrGraph extract_subgraph(std::size_t component, int threads) const;

 private:
  const linalg::CsrGraph& graph_;
  std::vector<std::int32_t> order_;
  std::vector<std::int32_t> local_indices_;  ///< Each node's index within its component.
  std::vector<std::size_t> starts_{0};
};

}  // namespace spectralcut
