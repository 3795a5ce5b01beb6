#include "features/hierarchy/spectral_distance.hpp"

#include <cmath>

#include "core/disjoint_sets.hpp"
#include "features/hierarchy/merge_cost.hpp"
#include "linalg/cut.hpp"

namespace spectralcut {
namespace {

// Slightly more than the number of regions in a typical photograph.
constexpr Index kEigenvectors = 16;
// Only the logarithm of the distance plus a constant is used, so low precision suffices.
constexpr double kTolerance = 1e-2;

/// A connected component of the graph, with its regions renumbered from 0.
struct ComponentGraph {
  std::vector<double> areas;
  std::vector<linalg::Edge> edges;
  std::vector<BoundaryStats*> boundaries;  ///< One for each edge.
};

std::vector<ComponentGraph> split_components(RegionGraph& graph) {
  DisjointSets sets(graph.regions.size());
  for (const BoundaryStats& boundary : graph.boundaries) sets.unite(boundary.a, boundary.b);
  const Vector<std::int32_t> labels = sets.compute_labels();
  std::vector<ComponentGraph> components;
  std::vector<std::int32_t> indices(graph.regions.size());
  for (std::size_t region = 0; region < indices.size(); ++region) {
    if (labels[region] == static_cast<std::int32_t>(components.size())) components.emplace_back();
    std::vector<double>& areas = components[labels[region]].areas;
    indices[region] = static_cast<std::int32_t>(areas.size());
    areas.push_back(graph.regions[region].area_fraction);
  }
  for (BoundaryStats& boundary : graph.boundaries) {
    ComponentGraph& component = components[labels[boundary.a]];
    component.edges.push_back({indices[boundary.a], indices[boundary.b], boundary.conductance});
    component.boundaries.push_back(&boundary);
  }
  return components;
}

/// Each eigenvector is weighted by 1 / sqrt(lambda), as in the commute distance. The distances are
/// relative to the RMS radius of the embedding.
void embed_component(const ComponentGraph& component) {
  const linalg::Eigenpairs modes = linalg::solve_laplacian_eigenproblem(
      component.edges, component.areas,
      std::min<std::size_t>(kEigenvectors + 1, component.areas.size()), kTolerance);
  const std::size_t count = modes.values.size();  // the first eigenvector is constant
  double squared_radius = 0;
  for (std::size_t k = 1; k < count; ++k) squared_radius += 1 / modes.values[k];
  squared_radius /= std::accumulate(component.areas.begin(), component.areas.end(), 0.0);
  for (std::size_t i = 0; i < component.edges.size(); ++i) {
    const linalg::Edge& edge = component.edges[i];
    double sum = 0;
    for (std::size_t k = 1; k < count; ++k) {
      const double difference = modes.vectors(edge.a, k) - modes.vectors(edge.b, k);
      sum += difference * difference / modes.values[k];
    }
    BoundaryStats& boundary = *component.boundaries[i];
    boundary.spectral_distance =
        boundary.length * static_cast<float>(std::sqrt(sum / squared_radius));
  }
}

}  // namespace

void set_conductances(RegionGraph& graph) {
  float contrast = 0;
  float length = 0;
  for (const BoundaryStats& boundary : graph.boundaries) {
    contrast += boundary.contrast;
    length += boundary.length;
  }
  const std::vector<RegionDescriptor> descriptors(graph.regions.begin(), graph.regions.end());
  for (BoundaryStats& boundary : graph.boundaries) {
    boundary.conductance =
        boundary.length * compute_affinity(descriptors[boundary.a], descriptors[boundary.b],
                                           boundary, contrast / length);
  }
}

void set_spectral_distances(RegionGraph& graph) {
  for (const ComponentGraph& component : split_components(graph)) embed_component(component);
}

}  // namespace spectralcut
