#include "graph/shortest_paths.hpp"

#include <functional>
#include <numeric>
#include <queue>
#include <utility>

namespace spectralcut {

ShortestPaths::ShortestPaths(std::size_t node_count, const std::vector<linalg::Edge>& edges)
    : arc_starts_(node_count + 1), arcs_(2 * edges.size()) {
  for (const linalg::Edge& edge : edges) ++arc_starts_[edge.a], ++arc_starts_[edge.b];
  std::partial_sum(arc_starts_.begin(), arc_starts_.end(), arc_starts_.begin());
  for (const linalg::Edge& edge : edges) {
    arcs_[--arc_starts_[edge.a]] = {edge.b, static_cast<float>(edge.weight)};
    arcs_[--arc_starts_[edge.b]] = {edge.a, static_cast<float>(edge.weight)};
  }
}

std::vector<float> ShortestPaths::compute_distances(
    const std::vector<std::uint8_t>& is_source) const {
  using Entry = std::pair<float, std::int32_t>;
  std::vector<float> distances(is_source.size());
  for (std::size_t i = 0; i < distances.size(); ++i) distances[i] = is_source[i] ? 0 : kUnreached;
  std::priority_queue<Entry, std::vector<Entry>, std::greater<>> queue;
  const auto relax_arcs = [&](std::size_t node) {
    for (std::int32_t i = arc_starts_[node]; i < arc_starts_[node + 1]; ++i) {
      const float distance = distances[node] + arcs_[i].length;
      if (distance >= distances[arcs_[i].target]) continue;
      distances[arcs_[i].target] = distance;
      queue.emplace(distance, arcs_[i].target);
    }
  };
  for (std::size_t i = 0; i < distances.size(); ++i) {
    if (is_source[i]) relax_arcs(i);
  }
  while (!queue.empty()) {
    const auto [distance, node] = queue.top();
    queue.pop();
    if (distance == distances[node]) relax_arcs(node);
  }
  return distances;
}

}  // namespace spectralcut
