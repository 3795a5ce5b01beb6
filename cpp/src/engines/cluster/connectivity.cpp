#include "engines/cluster/connectivity.hpp"

#include <algorithm>
#include <limits>
#include <numeric>

#include "core/disjoint_sets.hpp"
#include "core/parallel.hpp"
#include "engines/cluster/landmark_graph.hpp"

namespace spectralcut::engines::cluster {
namespace {

using linalg::Edge;

// A component is large from this fraction of the mean cluster mass.
constexpr double kLargeComponentFraction = 0.2;
// A component is small if it is below both an absolute size and a fraction of the mean cluster
// size, and if only the kernel's tail connects it.
constexpr double kSmallComponentSize = 10;
constexpr double kSmallComponentFraction = 0.1;
constexpr double kTailEdgeFraction = 1e-3;
// A separated group with fewer points consists of outliers, at any distance.
constexpr double kMinGroupSize = 5;

/// Disjoint sets of landmarks, with their masses.
class WeightedComponents {
 public:
  WeightedComponents(const std::vector<double>& masses, double large_mass)
      : sets_(masses.size()), masses_(masses), count_(masses.size()), large_mass_(large_mass) {
    for (const double mass : masses) large_count_ += mass >= large_mass;
  }

  std::size_t node_count() const { return masses_.size(); }
  std::size_t count() const { return count_; }
  std::size_t large_count() const { return large_count_; }
  bool is_bridge(const Edge& edge) { return sets_.find(edge.a) != sets_.find(edge.b); }
  bool are_both_large(const Edge& edge) { return is_large(edge.a) && is_large(edge.b); }
  bool is_large(std::int32_t node) { return masses_[sets_.find(node)] >= large_mass_; }
  std::int32_t find(std::int32_t node) { return sets_.find(node); }
  Vector<std::int32_t> compute_labels() const { return sets_.compute_labels(); }

  void unite(const Edge& edge) {
    if (!is_bridge(edge)) return;
    const double mass = masses_[sets_.find(edge.a)] + masses_[sets_.find(edge.b)];
    large_count_ -= is_large(edge.a) + is_large(edge.b);
    sets_.unite(edge.a, edge.b);
    masses_[sets_.find(edge.a)] = mass;
    large_count_ += is_large(edge.a);
    --count_;
  }

 private:
  DisjointSets sets_;
  std::vector<double> masses_;
  std::size_t count_;
  double large_mass_;
  std::size_t large_count_ = 0;
};

double compute_mean_cluster_mass(const std::vector<double>& masses, std::size_t clusters) {
  return std::accumulate(masses.begin(), masses.end(), 0.0) / static_cast<double>(clusters);
}

/// Unites the ends of each edge with at least `weak_fraction` of the strongest weight at its ends.
/// Returns the edges between components, weighted by that fraction, strongest first.
std::vector<Edge> unite_strong_edges(const std::vector<Edge>& edges, double weak_fraction,
                                     WeightedComponents& components) {
  std::vector<double> strongest(components.node_count(), 0.0);
  for (const Edge& edge : edges) {
    if (edge.a == edge.b) continue;
    for (const std::int32_t end : {edge.a, edge.b})
      strongest[end] = std::max(strongest[end], edge.weight);
  }
  std::vector<Edge> weak;
  for (const Edge& edge : edges) {
    if (edge.a == edge.b) continue;
    const double fraction = edge.weight / std::max(strongest[edge.a], strongest[edge.b]);
    if (fraction >= weak_fraction) {
      components.unite(edge);
    } else {
      weak.push_back({edge.a, edge.b, fraction});
    }
  }
  const auto inside = [&](const Edge& edge) { return !components.is_bridge(edge); };
  weak.erase(std::remove_if(weak.begin(), weak.end(), inside), weak.end());
  std::stable_sort(weak.begin(), weak.end(),
                   [](const Edge& x, const Edge& y) { return x.weight > y.weight; });
  return weak;
}

/// The landmarks' minimum spanning tree by Prim's method, shortest edge first. The weights are
/// squared lengths.
std::vector<Edge> compute_spanning_tree(const ClusterModel& model) {
  const FloatMatrix planes = get_landmark_planes(model);
  std::vector<Edge> tree;
  for (std::size_t i = 1; i < planes.cols(); ++i) {
    tree.push_back({static_cast<std::int32_t>(i), 0, std::numeric_limits<double>::infinity()});
  }
  const auto shorter = [](const Edge& x, const Edge& y) { return x.weight < y.weight; };
  std::vector<float> distances(planes.cols());
  std::int32_t newest = 0;
  for (auto open = tree.begin(); open != tree.end(); newest = (open++)->a) {
    poll_interrupt();
    compute_squared_distances(as_planar_points(planes), &model.landmarks[newest * planes.rows()],
                              distances.data());
    for (auto edge = open; edge != tree.end(); ++edge) {
      if (distances[edge->a] < edge->weight) *edge = {edge->a, newest, distances[edge->a]};
    }
    std::iter_swap(open, std::min_element(open, tree.end(), shorter));
  }
  std::stable_sort(tree.begin(), tree.end(), shorter);
  return tree;
}

}  // namespace

SeparatedGroups find_separated_groups(const ClusterModel& model,
                                      const std::vector<double>& masses) {
  const std::vector<Edge> tree = compute_spanning_tree(model);
  WeightedComponents all(masses, kMinGroupSize);
  WeightedComponents groups = all;
  WeightedComponents close = all;
  // The longest tree edge within each component, or the upper quartile of all if that is longer.
  std::vector<double> spacing(masses.size(), tree.empty() ? 0 : tree[tree.size() * 3 / 4].weight);
  for (const Edge& edge : tree) {
    const double local_spacing = std::max(spacing[all.find(edge.a)], spacing[all.find(edge.b)]);
    const bool is_wide = edge.weight > kWideGapRatio * kWideGapRatio * local_spacing;
    if (!is_wide) close.unite(edge);
    if (!is_wide || !all.are_both_large(edge)) groups.unite(edge);
    all.unite(edge);
    spacing[all.find(edge.a)] = is_wide ? local_spacing : std::max(local_spacing, edge.weight);
  }
  SeparatedGroups result{groups.compute_labels(), {}};
  for (std::size_t i = 0; i < masses.size(); ++i)
    result.is_outlier.push_back(close.large_count() > 0 && !close.is_large(static_cast<int>(i)));
  return result;
}

double compute_min_component_size(double mean_cluster_size) {
  return std::min(kSmallComponentSize, kSmallComponentFraction * mean_cluster_size);
}

void attach_small_components(const std::vector<double>& masses, std::size_t clusters,
                             std::vector<Edge>& edges) {
  WeightedComponents components(
      masses, compute_min_component_size(compute_mean_cluster_mass(masses, clusters)));
  for (const Edge& edge : unite_strong_edges(edges, kTailEdgeFraction, components)) {
    if (!components.is_bridge(edge) || components.are_both_large(edge)) continue;
    components.unite(edge);
    edges.push_back({edge.a, edge.b, masses[edge.a] * masses[edge.b]});
  }
}

void cut_weak_bridges(const std::vector<double>& masses, std::size_t clusters, double weak_fraction,
                      std::vector<Edge>& edges) {
  WeightedComponents components(
      masses, kLargeComponentFraction * compute_mean_cluster_mass(masses, clusters));
  const std::vector<Edge> weak = unite_strong_edges(edges, weak_fraction, components);
  // Small components join their most strongly connected neighbor, and then surplus large ones do.
  for (const Edge& edge : weak) {
    if (!components.are_both_large(edge)) components.unite(edge);
  }
  for (const Edge& edge : weak) {
    if (components.large_count() > clusters) components.unite(edge);
  }
  const auto between = [&](const Edge& edge) { return components.is_bridge(edge); };
  edges.erase(std::remove_if(edges.begin(), edges.end(), between), edges.end());
}

void connect_surplus_components(const ClusterModel& model, const std::vector<double>& masses,
                                std::size_t clusters, std::vector<Edge>& edges) {
  WeightedComponents components(
      masses, kLargeComponentFraction * compute_mean_cluster_mass(masses, clusters));
  for (const Edge& edge : edges) components.unite(edge);
  if (components.count() <= clusters) return;
  double strongest = 0;
  for (const Edge& edge : edges) strongest = std::max(strongest, edge.weight);
  const std::vector<Edge> tree = compute_spanning_tree(model);
  for (const bool includes_large : {false, true}) {
    for (const Edge& edge : tree) {
      if (components.count() == clusters) return;
      if (!components.is_bridge(edge) || (!includes_large && components.are_both_large(edge)))
        continue;
      components.unite(edge);
      edges.push_back({edge.a, edge.b, strongest});
    }
  }
}

}  // namespace spectralcut::engines::cluster
