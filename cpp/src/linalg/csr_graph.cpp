#include "linalg/csr_graph.hpp"

#include <algorithm>
#include <numeric>

#include "core/disjoint_sets.hpp"
#include "core/parallel.hpp"

namespace spectralcut::linalg {
namespace {

// An edge is strong for a node if it exceeds this fraction of the node's largest weight.
constexpr double kStrongEdgeFraction = 0.3;

}  // namespace

std::vector<double> compute_degrees(const CsrGraph& graph) {
  std::vector<double> sums(graph.node_count());
  const double* weights = graph.weights.data();
  for (std::size_t i = 0; i < sums.size(); ++i)
    sums[i] = std::accumulate(weights + graph.starts[i], weights + graph.starts[i + 1], 0.0);
  return sums;
}

Vector<std::int32_t> aggregate_nodes(const CsrGraph& graph) {
  const auto node_count = static_cast<std::int32_t>(graph.node_count());
  std::vector<double> strong_limits(node_count);
  const double* weights = graph.weights.data();
  for (std::int32_t i = 0; i < node_count; ++i) {
    double strongest = 0.0;
    for (std::size_t edge = graph.starts[i]; edge < graph.starts[i + 1]; ++edge)
      strongest = std::max(strongest, weights[edge]);
    strong_limits[i] = kStrongEdgeFraction * strongest;
  }
  // Returns the most strongly coupled neighbor of `node` that satisfies `predicate`, or -1.
  const auto find_strongest_neighbor = [&](std::int32_t node, const auto& predicate) {
    std::int32_t best = -1;
    double weight = strong_limits[node];
    for (std::size_t edge = graph.starts[node]; edge < graph.starts[node + 1]; ++edge) {
      if (weights[edge] <= weight || !predicate(graph.neighbors[edge])) continue;
      best = graph.neighbors[edge];
      weight = weights[edge];
    }
    return best;
  };

  // A node without a strong edge to a group starts one, with every free neighbor for which their
  // edge is strong. The remaining nodes then join the group of their strongest neighbor.
  DisjointSets groups(node_count);
  std::vector<char> grouped(node_count, 0);
  const auto is_grouped = [&](std::int32_t node) { return grouped[node] != 0; };
  for (std::int32_t i = 0; i < node_count; ++i) {
    if (is_grouped(i) || find_strongest_neighbor(i, is_grouped) >= 0) continue;
    for (std::size_t edge = graph.starts[i]; edge < graph.starts[i + 1]; ++edge) {
      const std::int32_t neighbor = graph.neighbors[edge];
      if (is_grouped(neighbor) || weights[edge] <= strong_limits[neighbor]) continue;
      groups.unite(i, neighbor);
      grouped[i] = grouped[neighbor] = 1;
    }
  }
  for (std::int32_t i = 0; i < node_count; ++i) {
    if (is_grouped(i)) continue;
    const std::int32_t member = find_strongest_neighbor(i, is_grouped);
    groups.unite(
        i, member >= 0 ? member : find_strongest_neighbor(i, [](std::int32_t) { return true; }));
  }
  return groups.compute_labels();
}

CsrGraph contract_groups(const CsrGraph& graph, const Vector<std::int32_t>& groups) {
  const std::int32_t count = *std::max_element(groups.begin(), groups.end()) + 1;
  std::vector<std::int32_t> first_member(count, -1);
  std::vector<std::int32_t> next_member(groups.size());
  for (auto i = static_cast<std::int32_t>(groups.size()) - 1; i >= 0; --i) {
    next_member[i] = first_member[groups[i]];
    first_member[groups[i]] = i;
  }

  CsrGraph contracted;
  contracted.reserve(std::min(graph.edge_count(), static_cast<std::size_t>(count) * count));
  std::vector<double> sums(count, 0.0);
  std::vector<std::int32_t> adjacent_groups(count + 1);
  for (std::int32_t group = 0; group < count; ++group) {
    poll_interrupt();
    std::size_t adjacent_count = 0;
    for (std::int32_t i = first_member[group]; i >= 0; i = next_member[i]) {
      for (std::size_t edge = graph.starts[i]; edge < graph.starts[i + 1]; ++edge) {
        const std::int32_t other = groups[graph.neighbors[edge]];
        adjacent_groups[adjacent_count] = other;
        adjacent_count += sums[other] == 0.0 ? 1 : 0;
        sums[other] += graph.weights[edge];
      }
    }
    for (std::size_t m = 0; m < adjacent_count; ++m) {
      if (adjacent_groups[m] != group)
        contracted.add_edge(adjacent_groups[m], sums[adjacent_groups[m]]);
      sums[adjacent_groups[m]] = 0.0;
    }
    contracted.end_node();
  }
  return contracted;
}

}  // namespace spectralcut::linalg
