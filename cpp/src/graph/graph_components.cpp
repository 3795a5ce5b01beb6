#include "graph/graph_components.hpp"

#include "core/parallel.hpp"

namespace spectralcut {

GraphComponents::GraphComponents(const linalg::CsrGraph& graph)
    : graph_(graph), local_indices_(graph.node_count(), -1) {
  order_.reserve(graph.node_count());
  const auto visit = [&](std::int32_t node) {
    if (local_indices_[node] >= 0) return;
    local_indices_[node] = static_cast<std::int32_t>(order_.size() - starts_.back());
    order_.push_back(node);
  };
  for (std::size_t seed = 0; seed < graph.node_count(); ++seed) {
    if (local_indices_[seed] >= 0) continue;
    visit(static_cast<std::int32_t>(seed));
    for (std::size_t i = starts_.back(); i < order_.size(); ++i) {
      for (std::size_t edge = graph.starts[order_[i]]; edge < graph.starts[order_[i] + 1]; ++edge)
        visit(graph.neighbors[edge]);
    }
    starts_.push_back(order_.size());
  }
}

linalg::CsrGraph GraphComponents::extract_subgraph(std::size_t component, int threads) const {
  constexpr Index kNodesPerTask = 2048;
  const std::int32_t* members = nodes(component);
  linalg::CsrGraph subgraph;
  auto& starts = subgraph.starts;
  for (std::size_t i = 0; i < size(component); ++i)
    starts.push_back(starts[i] + graph_.starts[members[i] + 1] - graph_.starts[members[i]]);
  subgraph.neighbors.resize(starts.back());
  subgraph.weights.resize(starts.back());
  parallel_chunks(size(component), kNodesPerTask, threads, [&](Index first, Index count, int) {
    for (Index i = first; i < first + count; ++i) {
      std::size_t source = graph_.starts[members[i]];
      for (std::size_t edge = starts[i]; edge < starts[i + 1]; ++edge, ++source) {
        subgraph.neighbors[edge] = local_indices_[graph_.neighbors[source]];
        subgraph.weights[edge] = graph_.weights[source];
      }
    }
  });
  return subgraph;
}

}  // namespace spectralcut
