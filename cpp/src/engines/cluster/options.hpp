#pragma once

#include "spectralcut/cluster.hpp"

namespace spectralcut::engines::cluster {

/// The graph is held as a landmarks x landmarks matrix.
inline constexpr int kMaxLandmarks = 4096;

inline bool is_neighbor_affinity(Affinity affinity) {
  return affinity == Affinity::neighbors || affinity == Affinity::nearest_neighbors;
}

void check_options(const ClusterOptions& options);

/// Returns mu as a fraction of the mean degree; 0 for Ncut.
double get_relative_mu(const ClusterOptions& options);

/// The Gaussian's width, unless it is to be chosen from the points.
std::optional<double> get_explicit_sigma(const ClusterOptions& options);

}  // namespace spectralcut::engines::cluster
