#pragma once

#include <cstddef>
#include <vector>

#include "features/hierarchy/region_graph.hpp"

namespace spectralcut {

/// Joins two regions, each represented by one of its superpixels. `kept` represents the union.
struct RegionMerge {
  std::int32_t kept;
  std::int32_t absorbed;
  float scale;
};

/// Repeatedly merges the adjacent pair with the lowest cost, until at most `region_count` regions
/// have a neighbor. Appends each merge to `merges`, and returns the graph of those regions.
RegionGraph merge_regions(RegionGraph graph, std::size_t region_count,
                          std::vector<RegionMerge>& merges);

/// Returns all merges of `graph`, which has about `superpixel_count` regions, in ascending order of
/// scale. The last quarter of them also use the spectral distance.
std::vector<RegionMerge> compute_merge_sequence(RegionGraph graph, Index superpixel_count);

}  // namespace spectralcut
