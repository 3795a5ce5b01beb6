// A deterministic coreset: a few weighted points that represent many.
#pragma once

#include <cstdint>
#include <vector>

#include "linalg/kmeans.hpp"

namespace spectralcut::linalg {

struct Coreset {
  FloatMatrix centers;               ///< One column per cluster.
  std::vector<std::uint8_t> groups;  ///< Ascending.
  std::vector<float> weights;        ///< The number of points in each cluster.
};

/// Bisects the cluster with the largest scatter until there are `count` clusters, or none has two
/// distinct points. `points` has one column per point. Each run of equal `groups`, which ascend, is
/// an initial cluster; empty `groups` make one. Takes O(points log count) time.
Coreset build_coreset(FloatMatrix points, std::size_t count, std::vector<std::uint8_t> groups = {});

/// k-means that nearly always finds the same optimum for any `seed`: many restarts on a coreset,
/// where they are cheap, followed by Lloyd's iteration on all `points`.
KMeansResult run_coreset_kmeans(const FloatMatrix& points, std::size_t cluster_count,
                                std::uint64_t seed = 0);

}  // namespace spectralcut::linalg
