// Gives the fit, through ctypes, the very features and objects that the library computes.
#include "core/compiler.hpp"
#include "engines/objects/detection/detect.hpp"
#include "engines/objects/detection/hypotheses.hpp"
#include "image/tiles.hpp"

using namespace spectralcut;
using namespace spectralcut::engines::objects;

extern "C" {
struct Example {
  const void* pixels;
  std::int32_t pixel_type;
  std::int32_t is_rgb;
  const std::int32_t* labels;  ///< The true objects.
  Index3 shape;
  Spacing spacing;
};
/// Receives a candidate's features, and its intersection over union with the best true object.
using Sink = void (*)(const float* rows, Index row_count, Index column_count);
}

namespace {

thread_local Workspace workspace;

ImageView view_pixels(const Example& example) {
  const auto [depth, height, width] = example.shape;
  ImageView image;
  image.data = example.pixels;
  image.type = static_cast<PixelType>(example.pixel_type);
  image.shape = depth > 1 ? Dims{depth, height, width} : Dims{height, width};
  return example.is_rgb ? image.with_rgb() : image;
}

/// The pixel counts that a candidate shares with true objects. If it meets more objects than fit,
/// the one with the smallest count is forgotten.
struct Intersections {
  void add(std::int32_t label, float count) {
    const auto found = std::find(labels.begin(), labels.end(), label);
    const Index i = found != labels.end()
                        ? found - labels.begin()
                        : std::min_element(counts.begin(), counts.end()) - counts.begin();
    counts[i] = count + (std::exchange(labels[i], label) == label ? counts[i] : 0);
  }

  std::array<std::int32_t, 6> labels{};
  std::array<float, 6> counts{};
};

/// The true objects at each level: the most frequent one in each block, and its pixel count there.
class Truth {
 public:
  Truth(const Example& example, const Pyramid& pyramid) {
    const ArrayView<const std::int32_t> labels(example.labels, {{}, example.shape});
    sizes_.resize(*std::max_element(labels.begin(), labels.end()) + 1);
    for (const std::int32_t label : labels) ++sizes_[label];
    for (const PyramidLevel& level : pyramid.levels()) {
      const Array<std::int32_t>& blocks = levels_.emplace_back(level.box, 2, 0);
      // Each row of blocks counts its pixels in order, one run of equal labels at a time.
      for_each_row(level.box, [&](const Index3& at) {
        std::vector<Intersections> row(level.box.shape[2]);
        const Box strip = Box{at, {1, 1, level.box.shape[2]}}.upscaled(level.factor);
        const int shift = find_lowest_bit(level.factor[2]);
        for_each_row(strip.intersected(labels.box()), [&](const Index3& start) {
          const std::int32_t* line = labels.at(start);
          for (Index x = 0, end = 0; x < labels.width(); x = end) {
            const Index limit = std::min(((x >> shift) + 1) << shift, labels.width());
            while (end < limit && line[end] == line[x]) ++end;
            if (line[x] > 0) row[x >> shift].add(line[x], static_cast<float>(end - x));
          }
        });
        for (std::size_t x = 0; x < row.size(); ++x) {
          const auto& counts = row[x].counts;
          const Index best = std::max_element(counts.begin(), counts.end()) - counts.begin();
          blocks.at(at, 0)[x] = row[x].labels[best];
          blocks.at(at, 1)[x] = static_cast<std::int32_t>(counts[best]);
        }
      });
    }
  }

  void add_pixel(int level, const Index3& position, Intersections& intersections) const {
    if (const std::int32_t label = *levels_[level].at(position))
      intersections.add(label, static_cast<float>(*levels_[level].at(position, 1)));
  }

  float compute_iou(const Intersections& intersections, float pixel_count) const {
    float best = 0;
    for (std::size_t i = 0; i < intersections.labels.size(); ++i) {
      const float total = pixel_count + static_cast<float>(sizes_[intersections.labels[i]]);
      best = std::max(best, intersections.counts[i] / (total - intersections.counts[i]));
    }
    return best;
  }

 private:
  std::vector<Index> sizes_;
  std::vector<Array<std::int32_t>> levels_;
};

struct Prepared {
  explicit Prepared(const Example& example)
      : image(view_pixels(example)),
        pyramid(image, {example.shape, example.spacing, image.shape.size()}, 1),
        truth(example, pyramid),
        hypotheses(list_hypotheses(pyramid, std::nullopt)) {}

  ImageView image;
  Pyramid pyramid;
  Truth truth;
  Vector<Hypothesis> hypotheses;
};

void add_local_rows(const Truth& truth, int level, Proposer& proposer, std::vector<float>& rows) {
  const Tile& tile = proposer.tile;
  proposer.partitioner.for_each_partition(tile, [&](const Partition& partition) {
    std::vector<Intersections> intersections(kThresholdCount * partition.regions.size());
    for (const auto [index, key] : partition.pixels)
      truth.add_pixel(level, tile.get_position(index), intersections[key]);
    for (auto key = static_cast<Index>(intersections.size()) - 1; key > 0; --key) {
      if (key % kThresholdCount == 0) continue;
      const auto& [labels, counts] = intersections[key];
      for (std::size_t i = 0; i < labels.size() && counts[i] > 0; ++i)
        intersections[key - 1].add(labels[i], counts[i]);
    }
    proposer.extractor.for_each_batch(tile, partition, [&](const FeatureBatch& batch) {
      for (Index j = 0; j < batch.count; ++j) {
        const float size = proposer.extractor.get_sums(batch.keys[j]).values[kPixelCount];
        const auto block_size = static_cast<float>(count_elements(tile.level->factor));
        for (const auto& feature : batch.features) rows.push_back(feature[j]);
        rows.push_back(truth.compute_iou(intersections[batch.keys[j]], size * block_size));
      }
    });
  });
}

}  // namespace

/// Sends every candidate of the levels that have at most `max_level_size` pixels.
extern "C" void collect_local(const Example* example, Index max_level_size, Sink sink) {
  const WorkspaceScope scope(workspace);
  const Prepared prepared(*example);
  const Pyramid& pyramid = prepared.pyramid;
  Proposer proposer;
  std::vector<float> rows;
  for (const Hypothesis& hypothesis : prepared.hypotheses) {
    const float noise = pyramid.estimate_noise(hypothesis.projection);
    for (int index = 0; index < static_cast<int>(pyramid.levels().size()); ++index) {
      const PyramidLevel& level = pyramid.levels()[index];
      if (count_elements(level.box.shape) > max_level_size) continue;
      const LevelStatistics statistics(pyramid, index, hypothesis.projection, noise);
      for (const TileLayout& layout : divide_level(level, prepared.image.shape.size())) {
        if (proposer.tile.compute(pyramid, index, layout.box, hypothesis.projection, statistics, 0,
                                  {}))
          add_local_rows(prepared.truth, index, proposer, rows);
      }
    }
  }
  sink(rows.data(), static_cast<Index>(rows.size()) / (kFeatureCount + 1), kFeatureCount + 1);
}

/// Sends the candidates that the search with the `local` network leaves, for both polarities unless
/// the objects are known to be bright.
extern "C" void collect_contextual(const Example* example, const Network* local, bool is_bright,
                                   Sink sink) {
  const WorkspaceScope scope(workspace);
  Prepared prepared(*example);
  if (is_bright) prepared.hypotheses = list_hypotheses(prepared.pyramid, false);
  search_pyramid(prepared.pyramid, prepared.hypotheses, std::nullopt, *local, 1);
  std::vector<float> rows;
  for (const Hypothesis& hypothesis : prepared.hypotheses) {
    const Candidates& candidates = hypothesis.candidates;
    const Population population(candidates, prepared.image.pixels());
    for (std::int32_t i = 0; i < candidates.size(); ++i) {
      Intersections intersections;
      candidates.for_each_run(candidates[i], [&](Index3 at, Index length) {
        for (; length > 0; --length, ++at[2])
          prepared.truth.add_pixel(candidates[i].level, at, intersections);
      });
      const auto features = compute_context_features(candidates, i, population);
      rows.insert(rows.end(), features.begin(), features.end());
      rows.push_back(prepared.truth.compute_iou(intersections, candidates[i].pixel_count));
    }
  }
  constexpr Index kColumnCount = kContextInputCount + 1;
  sink(rows.data(), static_cast<Index>(rows.size()) / kColumnCount, kColumnCount);
}

/// Paints the objects that `model` finds into `labels`, which hold zeros, in descending score.
/// Sends their scores.
extern "C" void paint_objects(const Example* example, const Model* model, double min_score,
                              std::int32_t* labels, Sink sink) {
  const WorkspaceScope scope(workspace);
  DetectionOptions options;
  options.spacing = example->spacing;
  options.min_score = min_score;
  std::vector<float> scores;
  for (const Detection& object :
       detect_objects(view_pixels(*example), options, *model, 1).objects) {
    scores.push_back(object.score);
    for (const RowRun& run : object.runs) {
      std::int32_t* row = labels + run.row * example->shape[2];
      std::replace(row + run.first, row + run.end, 0, static_cast<std::int32_t>(scores.size()));
    }
  }
  sink(scores.data(), static_cast<Index>(scores.size()), 1);
}
