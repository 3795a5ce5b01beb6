#include "engines/select/seed_labels.hpp"

#include <numeric>
#include <utility>

#include "engines/select/color_model.hpp"

namespace spectralcut::engines::select {
namespace {

/// Returns the number of each superpixel's blocks that lie in `box`.
NodeValues count_blocks_in_box(const SuperpixelGraph& graph, const Box& box) {
  NodeValues areas(graph.superpixels.size());
  graph.runs.for_each([&](Index y, std::int32_t i) {
    const Run& run = graph.runs[i];
    const Index length =
        std::min<Index>(run.end, box.end(2)) - std::max<Index>(run.first, box.first[2]);
    if (y >= box.first[1] && y < box.end(1) && length > 0)
      areas[run.label] += static_cast<float>(length);
  });
  return areas;
}

/// Returns the number of blocks with one of `seeds` in each superpixel. The outline of a filled
/// mask never follows the superpixels exactly, so it overlaps some beyond the object's boundary.
/// A superpixel is covered if most of its blocks are seeded and have only seeded neighbors. Seeds
/// that continue from a covered superpixel into an uncovered one are not counted.
NodeValues count_votes(const SuperpixelGraph& graph, const std::vector<Point>& seeds) {
  NodeValues votes(graph.superpixels.size());
  Array<std::uint8_t> is_counted(graph.labels.box(), 1, 0);
  std::vector<Point> frontier;
  for (const Point seed : seeds) {
    if (!contains(graph.window, seed)) continue;
    const Point block = graph.to_block(seed);
    if (std::exchange(is_counted.row(block.row)[block.column], 1) != 0) continue;
    ++votes[graph.get_label(block)];
    frontier.push_back(block);
  }
  NodeValues interior_areas(votes.size());
  for (const Point block : frontier) {
    const Box neighbors = expand_within(to_box(block), 1, graph.labels.box());
    bool is_interior = true;
    for (Index y = neighbors.first[1]; y < neighbors.end(1); ++y) {
      for (Index x = neighbors.first[2]; x < neighbors.end(2); ++x)
        is_interior = is_interior && is_counted.row(y)[x] != 0;
    }
    if (is_interior) ++interior_areas[graph.get_label(block)];
  }
  const auto is_covered = [&](std::int32_t node) {
    return 2 * interior_areas[node] > graph.superpixels[node].area;
  };
  frontier.erase(std::remove_if(frontier.begin(), frontier.end(),
                                [&](Point block) { return !is_covered(graph.get_label(block)); }),
                 frontier.end());
  // Up to this distance in blocks, the search also crosses the thin superpixels along an edge.
  constexpr int kMaxCrossingDistance = 4;
  for (int distance = 1; !frontier.empty(); ++distance) {
    for (const Point block : std::exchange(frontier, {})) {
      const Box neighbors = expand_within(to_box(block), 1, graph.labels.box());
      for (Index y = neighbors.first[1]; y < neighbors.end(1); ++y) {
        for (Index x = neighbors.first[2]; x < neighbors.end(2); ++x) {
          const std::int32_t node = graph.labels.row(y)[x];
          if (is_counted.row(y)[x] == 0 || is_covered(node)) continue;
          if (distance > kMaxCrossingDistance && node != graph.get_label(block)) continue;
          is_counted.row(y)[x] = 0;
          --votes[node];
          frontier.push_back({static_cast<std::int32_t>(y), static_cast<std::int32_t>(x)});
        }
      }
    }
  }
  return votes;
}

}  // namespace

SeedLabels::SeedLabels(const SuperpixelGraph& graph, const Hints& hints) {
  const NodeValues inside_votes = count_votes(graph, hints.inside);
  const NodeValues outside_votes = count_votes(graph, hints.outside);
  const Box box = graph.to_blocks(get_allowed_pixels(hints, graph.window));
  const NodeValues areas_in_box = count_blocks_in_box(graph, box);
  for (std::size_t i = 0; i < areas_in_box.size(); ++i) {
    const float margin = inside_votes[i] - outside_votes[i];
    inside.push_back(margin > 0);
    outside.push_back(margin < 0);
    is_beyond_box.push_back(margin == 0 && 2 * areas_in_box[i] < graph.superpixels[i].area);
    background.push_back(is_excluded(i) ? 1 : 0);
  }
  inside_distance = graph.geodesic_paths.compute_distances(inside);

  // The image border outside the box is background, even if that strip is thinner than a
  // superpixel.
  std::size_t uncovered_count = 0;
  for (const Point block : graph.image_border) {
    if (contains(box, block) || inside[graph.get_label(block)]) continue;
    background[graph.get_label(block)] = 1;
    ++uncovered_count;
  }
  needs_border_prior = 3 * uncovered_count < graph.image_border.size();
}

NodeValues add_border_prior(const SuperpixelGraph& graph, const SeedLabels& seeds) {
  // The geodesic distance from a seed, relative to the mean, at which the border is background.
  constexpr float kMinSeedDistance = 0.4F;
  constexpr float kEpsilon = 1e-6F;
  const NodeValues& distances = seeds.inside_distance;
  const NodeValues match = match_uniform_surface(graph, {seeds.inside.begin(), seeds.inside.end()});
  float border_sum = 0;
  for (const Point block : graph.image_border) border_sum += distances[graph.get_label(block)];
  const float mean = std::max(border_sum / static_cast<float>(graph.image_border.size()),
                              std::accumulate(distances.begin(), distances.end(), 0.0F) /
                                  static_cast<float>(distances.size()));
  NodeValues background = seeds.background;
  for (const Point block : graph.image_border) {
    const std::int32_t node = graph.get_label(block);
    const float ratio = (distances[node] + kEpsilon) / (mean + kEpsilon);
    const float p = std::min(ratio / kMinSeedDistance, 1.0F);
    background[node] = std::max(background[node], p * p * p * p * (1 - match[node]));
  }
  return background;
}

}  // namespace spectralcut::engines::select
