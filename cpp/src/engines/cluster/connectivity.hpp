// Edits of the landmark graph where connectivity is more reliable than the eigenvectors.
#pragma once

#include <vector>

#include "engines/cluster/points.hpp"
#include "linalg/cut.hpp"

namespace spectralcut::engines::cluster {

/// A gap is wide if it exceeds the adjacent landmark spacing by this factor.
inline constexpr float kWideGapRatio = 4;

/// Groups of landmarks that are separated by wide gaps.
struct SeparatedGroups {
  Vector<std::int32_t> labels;
  std::vector<bool> is_outlier;  ///< Beyond a wide gap, but with too few points to form a group.
};

/// The groups are the `clusters` of single linkage, if those are evident.
SeparatedGroups find_separated_groups(const ClusterModel& model, const std::vector<double>& masses,
                                      std::size_t clusters);

/// Returns the size below which a component is too small to be a cluster, given the
/// `mean_cluster_size`.
double compute_min_component_size(double mean_cluster_size);

/// Adds a strong edge from each small, weakly connected component to its closest neighbor, so that
/// it does not get its own cluster.
void attach_small_components(const std::vector<double>& masses, std::size_t clusters,
                             std::vector<linalg::Edge>& edges);

/// Removes the edges between large components that only weak edges connect, leaving at most
/// `clusters` such components. Along two long, close curves those edges would outweigh a cut across
/// both. An edge is weak below `weak_fraction` of the strongest edge at its ends.
void cut_weak_bridges(const std::vector<double>& masses, std::size_t clusters, double weak_fraction,
                      std::vector<linalg::Edge>& edges);

/// With more components than `clusters`, every grouping has a cut of 0 and the eigenvectors would
/// select one arbitrarily. So this connects the closest components, small ones first, until
/// `clusters` remain.
void connect_surplus_components(const ClusterModel& model, const std::vector<double>& masses,
                                std::size_t clusters, std::vector<linalg::Edge>& edges);

}  // namespace spectralcut::engines::cluster
