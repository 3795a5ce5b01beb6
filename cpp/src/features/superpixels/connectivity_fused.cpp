#include <limits>
#include <numeric>
#include <utility>

#include "core/disjoint_sets.hpp"
#include "core/vector_math.hpp"
#include "features/superpixels/connectivity.hpp"
#include "labels/components.hpp"
#include "labels/region_adjacency.hpp"
#include "linalg/squared_distance.hpp"

namespace spectralcut {
namespace {

// A component below this fraction of the mean superpixel area is a fragment.
constexpr float kFragmentFraction = 0.2F;

/// Joins two adjacent components.
struct FragmentEdge {
  std::int32_t a;
  std::int32_t b;
  float distance = 0;
};

/// Borůvka's algorithm: in each round every component below `min_area` joins its closest neighbor.
/// That at least halves their number, so `edges` needs no sorting.
DisjointSets merge_fragments(std::vector<FragmentEdge> edges, std::vector<std::int32_t> areas,
                             Index min_area) {
  DisjointSets sets(areas.size());
  // A key packs the bits of a distance above an edge index, so the minimum needs no branch.
  std::vector<std::uint64_t> min_keys(areas.size());
  constexpr auto kNoEdge = std::numeric_limits<std::uint64_t>::max();
  std::vector<std::int32_t> active(areas.size());
  std::iota(active.begin(), active.end(), 0);
  std::vector<std::int32_t> roots(areas.size());
  while (!edges.empty()) {
    poll_interrupt();
    for (const std::int32_t component : active) min_keys[component] = kNoEdge;
    for (std::size_t i = 0; i < edges.size(); ++i) {
      const FragmentEdge& edge = edges[i];
      const std::uint64_t key = std::uint64_t{bit_cast<std::uint32_t>(edge.distance)} << 32 | i;
      min_keys[edge.a] = simd_min(min_keys[edge.a], key);
      min_keys[edge.b] = simd_min(min_keys[edge.b], key);
    }
    for (const std::int32_t component : active) {
      if (areas[component] >= min_area || min_keys[component] == kNoEdge) continue;
      const FragmentEdge& edge = edges[static_cast<std::uint32_t>(min_keys[component])];
      sets.unite(edge.a, edge.b);
    }
    std::size_t count = 0;
    for (const std::int32_t component : active) {
      const std::int32_t root = roots[component] = sets.find(component);
      areas[root] += root != component ? areas[component] : 0;
      active[count] = component;
      count += static_cast<std::size_t>(root == component);
    }
    active.resize(count);
    count = 0;
    for (const FragmentEdge& edge : edges) {
      const std::int32_t a = roots[edge.a];
      const std::int32_t b = roots[edge.b];
      edges[count] = {a, b, edge.distance};
      count += static_cast<std::size_t>(a != b) &
               static_cast<std::size_t>(std::min(areas[a], areas[b]) < min_area);
    }
    edges.resize(count);
  }
  return sets;
}

/// Returns an edge for each contact of the rows [first, end) that involves a component below
/// `min_area`.
std::vector<FragmentEdge> list_fragment_edges(const Runs& runs, Index first, Index end,
                                              const Components& components,
                                              const std::vector<std::int32_t>& areas,
                                              Index min_area) {
  std::vector<FragmentEdge> edges;
  std::size_t count = 0;
  for (Index row = first; row < end; ++row) {
    const Index run_count = runs.row_start(row + 1) - runs.row_start(std::max<Index>(row - 1, 0));
    edges.resize(std::max<std::size_t>(edges.size(), count + 2 * run_count));
    // Every contact is written and most are overwritten: noise would make a branch unpredictable.
    const auto append = [&, output = edges.data()](const Contact& contact) {
      const std::int32_t a = components.run_components[contact.earlier];
      const std::int32_t b = components.run_components[contact.later];
      output[count] = {a, b};
      count += static_cast<std::size_t>(a != b) &
               static_cast<std::size_t>(simd_min(areas[a], areas[b]) < min_area);
    };
    runs.for_each_contact_in_row(row, append);
    if (row > 0) runs.for_each_contact_between_rows(row - 1, row, Connectivity::faces, append);
  }
  edges.resize(count);
  return edges;
}

}  // namespace

Runs enforce_connectivity(Runs runs, Index superpixel_count, const linalg::FloatMatrix& colors,
                          int threads) {
  const Components components = label_components(runs, runs.rows(), Connectivity::faces, threads);
  std::vector<std::int32_t> areas(components.count);
  std::vector<std::int32_t> labels(components.count);
  Index total_area = 0;
  for (std::int32_t i = 0; i < runs.size(); ++i) {
    areas[components.run_components[i]] += runs[i].length();
    labels[components.run_components[i]] = runs[i].label;
    total_area += runs[i].length();
  }
  const auto min_area = static_cast<Index>(kFragmentFraction * static_cast<double>(total_area) /
                                           static_cast<double>(superpixel_count));

  const Index band_rows = choose_band_rows(runs);
  std::vector<std::vector<FragmentEdge>> bands(divide_up(runs.rows(), band_rows));
  parallel_chunks(runs.rows(), band_rows, threads, [&](Index first, Index count, int) {
    std::vector<FragmentEdge>& band = bands[first / band_rows];
    band = list_fragment_edges(runs, first, first + count, components, areas, min_area);
    for (FragmentEdge& edge : band) {
      edge.distance = linalg::squared_distance(colors.row(labels[edge.a]),
                                               colors.row(labels[edge.b]), colors.cols());
    }
  });
  std::vector<FragmentEdge> edges;
  for (const std::vector<FragmentEdge>& band : bands)
    edges.insert(edges.end(), band.begin(), band.end());
  const Vector<std::int32_t> new_labels =
      merge_fragments(std::move(edges), std::move(areas), min_area).compute_labels();
  runs.relabel([&](std::int32_t run) { return new_labels[components.run_components[run]]; });
  return runs;
}

}  // namespace spectralcut
