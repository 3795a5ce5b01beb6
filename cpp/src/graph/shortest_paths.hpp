#pragma once

#include <cstdint>
#include <vector>

#include "linalg/cut.hpp"

namespace spectralcut {

/// Multi-source shortest paths on an undirected graph, by Dijkstra's algorithm.
class ShortestPaths {
 public:
  /// Distances are capped at this value. It is finite so that callers can take ratios.
  static constexpr float kUnreached = 1e4F;

  ShortestPaths() = default;
  /// The weight of each of `edges` is its length.
  ShortestPaths(std::size_t node_count, const std::vector<linalg::Edge>& edges);

  /// Returns each node's distance from the nearest node where `is_source` is nonzero.
  std::vector<float> compute_distances(const std::vector<std::uint8_t>& is_source) const;

 private:
  struct Arc {
    std::int32_t target;
    float length;
  };
  std::vector<std::int32_t> arc_starts_;
  std::vector<Arc> arcs_;
};

}  // namespace spectralcut
