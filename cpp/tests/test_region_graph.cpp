// The graph algorithms of regions, against a closed form and against a brute-force search.
#include <algorithm>
#include <cmath>
#include <cstddef>
#include <vector>

#include "check.hpp"
#include "core/random.hpp"
#include "features/hierarchy/merge_cost.hpp"
#include "features/hierarchy/merging.hpp"
#include "features/hierarchy/spectral_distance.hpp"

using namespace spectralcut;

namespace {

/// Returns a square grid of regions with random sizes, histograms and boundaries.
RegionGraph create_random_grid(int length) {
  Random random(1);
  const auto draw_value = [&] { return static_cast<float>(1 + random.uniform_index(1000)) / 100; };
  RegionGraph graph;
  graph.regions.resize(static_cast<std::size_t>(length) * length);
  for (int i = 0; i < length * length; ++i) {
    RegionStats& region = graph.regions[i];
    region.pixel_count = 20 * draw_value();
    region.area_fraction = region.pixel_count / 1e4F;
    region.color_histogram[random.uniform_index(4)] =
        region.texture_histogram[random.uniform_index(4)] = 1;
    region.boundary_length = 40;
    graph.superpixels.push_back(i);
    if (i % length > 0)
      graph.boundaries.push_back(
          {i - 1, i, draw_value(), draw_value(), draw_value(), draw_value()});
    if (i >= length)
      graph.boundaries.push_back(
          {i - length, i, draw_value(), draw_value(), draw_value(), draw_value()});
  }
  return graph;
}

/// Sums the superpixel boundaries between regions `a` and `b`.
BoundaryStats sum_boundaries(const RegionGraph& graph, const std::vector<int>& region_of, int a,
                             int b) {
  BoundaryStats total{a, b};
  for (const BoundaryStats& boundary : graph.boundaries) {
    if (std::minmax(region_of[boundary.a], region_of[boundary.b]) == std::minmax(a, b))
      total.merge(boundary);
  }
  return total;
}

}  // namespace

TEST(every_merge_has_the_minimum_cost) {
  RegionGraph graph = create_random_grid(7);
  std::vector<RegionMerge> merges;
  merge_regions(merge_regions(graph, 20, merges), 0, merges);
  CHECK(merges.size() == 48);

  std::vector<int> region_of = graph.superpixels;
  const auto compute_cost = [&](int a, int b) {
    return compute_merge_cost(RegionDescriptor(graph.regions[a]),
                              RegionDescriptor(graph.regions[b]),
                              sum_boundaries(graph, region_of, a, b));
  };
  float max_scale = 0;
  for (const RegionMerge& merge : merges) {
    const float merged_cost = compute_cost(merge.kept, merge.absorbed);
    for (const BoundaryStats& boundary : graph.boundaries) {
      const int a = region_of[boundary.a];
      const int b = region_of[boundary.b];
      CHECK(a == b || compute_cost(a, b) > merged_cost - 1e-3F);
    }
    max_scale = std::max(max_scale, std::exp(merged_cost));
    CHECK_NEAR(merge.scale / max_scale, 1.0F, 1e-3F);
    graph.regions[merge.kept].merge(graph.regions[merge.absorbed],
                                    sum_boundaries(graph, region_of, merge.kept, merge.absorbed));
    std::replace(region_of.begin(), region_of.end(), merge.absorbed, merge.kept);
  }
}

// The eigenvectors of a uniform path graph are cosines. A second component must not affect them.
TEST(spectral_distances_on_chains_match_the_cosine_modes) {
  constexpr int kLength = 60;
  RegionGraph graph;
  graph.regions.resize(std::size_t{2} * kLength);
  for (int i = 0; i < 2 * kLength; ++i) {
    graph.regions[i].area_fraction = i < kLength ? 0.01F : 0.002F;
    if (i % kLength > 0) graph.boundaries.push_back({i - 1, i, 1, 0, 0.3F});
  }
  set_spectral_distances(graph);
  for (const BoundaryStats& boundary : graph.boundaries) {
    double squared_distance = 0;
    double squared_radius = 0;
    for (int k = 1; k <= 16; ++k) {
      const double angle = std::acos(-1.0) * k / kLength;
      const double value = 2 - 2 * std::cos(angle);
      const double index = boundary.b % kLength;
      squared_distance +=
          2 * std::pow(std::cos(angle * (index + 0.5)) - std::cos(angle * (index - 0.5)), 2) /
          value;
      squared_radius += 1 / value;
    }
    CHECK_NEAR(boundary.spectral_distance / std::sqrt(squared_distance / squared_radius), 1.0,
               0.02);
  }
}
