#include "engines/select/small_targets.hpp"

#include <map>

#include "linalg/squared_distance.hpp"

namespace spectralcut::engines::select {
namespace {

// A color whose squared distance from a superpixel's mean exceeds this many variances covers at
// most a third of the superpixel.
constexpr float kOutlierVariances = 2;
// Seeds in more superpixels than this are strokes over a large object.
constexpr std::size_t kMaxSeededSuperpixels = 24;

/// Returns the mean color of the 3 x 3 blocks around each of `seeds`, which suppresses noise.
std::vector<float> compute_seed_color(const SuperpixelGraph& graph,
                                      const std::vector<Point>& seeds) {
  const Box& bounds = graph.labels.box();
  std::vector<float> color(graph.codebook.cols());
  float count = 0;
  for (const Point seed : seeds) {
    const Box area = expand_within(to_box(graph.to_block(seed)), 1, bounds);
    for (Index row = 0; row < area.shape[1]; ++row) {
      const Index first = bounds.index_of(area.row_start(row));
      for (Index block = first; block < first + area.shape[2]; ++block) {
        if (graph.labels[block] == kNoSuperpixel) continue;
        for (std::size_t c = 0; c < color.size(); ++c)
          color[c] += graph.codebook(graph.codewords[block], c);
        ++count;
      }
    }
  }
  for (float& value : color) value /= count;
  return color;
}

}  // namespace

std::vector<std::vector<Point>> find_small_targets(const SuperpixelGraph& graph,
                                                   const std::vector<Point>& inside) {
  if (graph.factor == 1) return {};
  std::map<std::int32_t, std::vector<Point>> groups;
  for (const Point seed : inside) {
    groups[graph.get_label(graph.to_block(seed))].push_back(seed);
    if (groups.size() > kMaxSeededSuperpixels) return {};
  }
  std::vector<std::vector<Point>> targets;
  for (auto& [node, seeds] : groups) {
    const std::vector<float> color = compute_seed_color(graph, seeds);
    const float distance =
        linalg::squared_distance(color.data(), graph.mean_colors.row(node), color.size());
    if (distance > kOutlierVariances * graph.superpixels[node].variance + 1)
      targets.push_back(std::move(seeds));
  }
  return targets;
}

}  // namespace spectralcut::engines::select
