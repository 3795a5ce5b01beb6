#include "engines/select/coarse_cut.hpp"

#include "labels/components.hpp"

namespace spectralcut::engines::select {
namespace {

// The weight of a superpixel's log odds relative to the color of each of its blocks.
constexpr float kSuperpixelWeight = 0.45F;
// A superpixel with lower log odds is fixed as background.
constexpr float kMinLogOdds = -4;
// The minimum area of a component without a seed, relative to the largest component.
constexpr float kMinComponentFraction = 0.1F;
constexpr Index kRowsPerTask = 64;
constexpr Index kNodesPerTask = 256;

/// Returns the terminal capacities of the blocks in `area`. `capacities` has a table for each
/// superpixel. Seeds, and blocks outside the box of `hints`, are hard constraints.
Array<Capacity> compute_terminals(const SuperpixelGraph& graph, const Hints& hints, const Box& area,
                                  const std::vector<CodewordCapacities>& capacities, int threads) {
  Array<Capacity> terminals(area, 1, -kHardConstraint);
  const Box allowed = area.intersected(graph.to_blocks(get_allowed_pixels(hints, graph.window)));
  parallel_chunks(allowed.shape[1], kRowsPerTask, threads, [&](Index first, Index count, int) {
    for (Index y = allowed.first[1] + first; count > 0; ++y, --count) {
      const std::uint8_t* codewords = graph.codewords.row(y);
      Capacity* row = terminals.row(y - area.first[1]);
      for (const Run* run = graph.runs.row(y); run != graph.runs.row(y + 1); ++run) {
        const CodewordCapacities& table = capacities[run->label];
        const Index end = std::min<Index>(run->end, allowed.end(2));
        for (Index x = std::max<Index>(run->first, allowed.first[2]); x < end; ++x)
          row[x - area.first[2]] = table[codewords[x]];
      }
    }
  });
  const auto constrain_seeds = [&](const std::vector<Point>& seeds, Capacity capacity) {
    for (const Point seed : seeds) {
      if (!contains(graph.window, seed)) continue;
      const Point block = graph.to_block(seed);
      if (contains(area, block)) *terminals.at({0, block.row, block.column}) = capacity;
    }
  };
  constrain_seeds(hints.outside, -kHardConstraint);
  constrain_seeds(hints.inside, kHardConstraint);
  return terminals;
}

/// Returns the ones of `mask` as `row_count` rows of runs, in the coordinates of `mask.box()`.
Runs encode_mask(const Array<std::uint8_t>& mask, Index row_count) {
  const Box& box = mask.box();
  Runs runs;
  std::vector<std::uint8_t> row(box.end(2));
  for (Index y = 0; y < row_count; ++y) {
    const bool is_in_box = y >= box.first[1] && y < box.end(1);
    if (is_in_box) std::copy_n(mask.row(y - box.first[1]), mask.width(), &row[box.first[2]]);
    runs.append_mask_row(row.data(), static_cast<std::int32_t>(is_in_box ? row.size() : 0));
  }
  return runs;
}

/// Retains the components that contain a foreground seed and, if there is a box, the large ones.
void filter_components(Runs& runs, const SuperpixelGraph& graph, const Hints& hints) {
  const Components components = label_components(runs, runs.rows(), Connectivity::full);
  if (components.count < 2) return;
  std::vector<float> areas(components.count);
  for (std::int32_t i = 0; i < runs.size(); ++i)
    areas[components.run_components[i]] += static_cast<float>(runs[i].length());
  const float min_area = kMinComponentFraction * *std::max_element(areas.begin(), areas.end());
  std::vector<std::uint8_t> is_retained(components.count);
  for (std::int32_t i = 0; i < components.count; ++i)
    is_retained[i] = hints.box && areas[i] >= min_area;
  for (const Point seed : hints.inside) {
    const Point block = graph.to_block(seed);
    const Run* run = runs.find_run(block.row, block.column);
    is_retained[components.run_components[run - runs.row(0)]] = 1;
  }
  runs.relabel([&](std::int32_t i) { return is_retained[components.run_components[i]] ? 0 : -1; });
}

}  // namespace

CoarseMask compute_coarse_mask(const SuperpixelGraph& graph, const Hints& hints,
                               const ForegroundPosterior& posterior, int threads) {
  const NodeValues& log_odds = posterior.log_odds;
  const float threshold =
      std::min(kMinLogOdds, *std::max_element(log_odds.begin(), log_odds.end()));
  Box area =
      compute_bounds(graph.runs, [&](const Run& run) { return log_odds[run.label] >= threshold; });
  for (const Point seed : hints.inside) area = area.united(to_box(graph.to_block(seed)));
  // A margin of background blocks makes the cut count the object's whole boundary.
  area = expand_within(area, 1, graph.labels.box());

  std::vector<CodewordCapacities> capacities(log_odds.size());
  parallel_chunks(log_odds.size(), kNodesPerTask, threads, [&](Index first, Index count, int) {
    for (Index i = first; i < first + count; ++i) {
      if (log_odds[i] < threshold) {
        capacities[i].fill(-kHardConstraint);
      } else {
        capacities[i] = to_capacities(posterior.colors.interpolate_log_ratios(i),
                                      kSuperpixelWeight * log_odds[i]);
      }
    }
  });
  GridCut solver;
  Runs blocks =
      encode_mask(minimize_energy(compute_terminals(graph, hints, area, capacities, threads),
                                  graph.block_edges, solver, threads),
                  graph.labels.height());
  filter_components(blocks, graph, hints);
  const Box bounds = graph.to_pixels(compute_bounds(blocks, [](const Run&) { return true; }));
  return {std::move(blocks), bounds};
}

}  // namespace spectralcut::engines::select
