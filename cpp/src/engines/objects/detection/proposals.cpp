#include "engines/objects/detection/proposals.hpp"

#include <cmath>
#include <numeric>

namespace spectralcut::engines::objects {
namespace {

/// The longest core and the halo of a tile, in 2-D and in 3-D. A candidate that does not fit the
/// halo is found at a coarser level.
constexpr std::array<Index, 2> kCoreLength{272, 80};
constexpr std::array<Index, 2> kHalo{20, 12};
/// From this factor on, cores have half the length, so that a small level still has several tasks.
constexpr Index kCoarseFactor = 8;
/// The core of a narrow level is longer by up to this factor, so that its tiles are not tiny.
constexpr Index kMaxElongation = 16;
/// The contextual network does not raise a lower score to the default `min_score`.
constexpr float kMinLocalScore = 0.12F;

/// The candidate with the highest score in a region.
struct Best {
  float score = kMinLocalScore;
  std::int32_t key = std::numeric_limits<std::int32_t>::max();
  std::array<float, kFeatureCount> features;
};

/// Active pixels that follow each other in a row, from the one at `index` in the tile's lists.
struct PixelRun {
  std::int32_t index;
  std::int32_t length;
};

/// The masks of a partition's best candidates.
struct RegionMasks {
  RegionMasks(const Tile& tile, const Partition& partition, const Vector<Best>& bests) {
    const Array<KeyedPixel> pixels(make_box_2d(1, partition.pixels.size() + 1));
    std::int32_t pixel_count = 0;
    for (const auto [index, key] : partition.pixels) {
      const auto region = static_cast<std::uint32_t>(key) / kThresholdCount;
      pixels[pixel_count] = {index, static_cast<std::int32_t>(region)};
      pixel_count += key >= bests[region].key;
    }
    const Array<std::int32_t> firsts(pixels.box());
    std::int32_t run_count = 0;
    for (std::int32_t i = 0, previous_pixel = 0, previous_region = 0; i < pixel_count; ++i) {
      const std::int32_t pixel = tile.pixels[pixels[i].index];
      firsts[run_count] = i;
      run_count += (pixel != previous_pixel + 1) | (pixels[i].key != previous_region);
      previous_pixel = pixel;
      previous_region = pixels[i].key;
    }
    firsts[run_count] = pixel_count;
    starts.resize(bests.size() + 2);
    for (std::int32_t i = 0; i < run_count; ++i) ++starts[pixels[firsts[i]].key + 2];
    std::partial_sum(starts.begin(), starts.end(), starts.begin());
    runs.resize(run_count);
    for (std::int32_t i = 0; i < run_count; ++i) {
      const auto [index, region] = pixels[firsts[i]];
      runs[starts[region + 1]++] = {index, firsts[i + 1] - firsts[i]};
    }
  }

  ArrayView<const PixelRun> get_runs(std::size_t region) const {
    return {runs.data() + starts[region], make_box_2d(1, starts[region + 1] - starts[region])};
  }

  Vector<PixelRun> runs;
  Vector<std::int32_t> starts;
};

Box compute_bounds(const Tile& tile, ArrayView<const PixelRun> runs) {
  const auto get_box = [&](const PixelRun& run) {
    return Box{tile.get_position(run.index), {1, 1, run.length}};
  };
  Box bounds = get_box(runs[0]);
  for (const PixelRun& run : runs) bounds = bounds.united(get_box(run));
  return bounds;
}

void append_mask(const Tile& tile, ArrayView<const PixelRun> runs, const Box& box, Runs& masks) {
  const Index first_row = masks.rows();
  for (const PixelRun& run : runs) {
    const auto [z, y, x] = tile.get_position(run.index);
    const Index row = first_row + (z - box.first[0]) * box.shape[1] + y - box.first[1];
    while (masks.rows() < row) masks.end_row();
    masks.add({static_cast<std::int32_t>(x), static_cast<std::int32_t>(x) + run.length, 0});
  }
  while (masks.rows() < first_row + box.rows()) masks.end_row();
}

/// Whether `box` has its center in the core, and is not cut off by the end of the tile.
bool is_owned(const Box& box, const TileLayout& layout, const Box& level_box) {
  for (int axis = 0; axis < 3; ++axis) {
    const Index center = box.first[axis] + box.shape[axis] / 2;
    if (center < layout.core.first[axis] || center >= layout.core.end(axis) ||
        (box.first[axis] == layout.box.first[axis] && box.first[axis] > 0) ||
        (box.end(axis) == layout.box.end(axis) && box.end(axis) < level_box.end(axis)))
      return false;
  }
  return true;
}

void append_peaks(const Tile& tile, const Partition& partition, const TileLayout& layout,
                  Vector<Peak>& peaks) {
  for (std::size_t i = 1; i < partition.regions.size(); ++i) {
    const Region& region = partition.regions[i];
    const Index3 position = tile.get_position(region.peak_index);
    const float minimum = tile.boundary_terms[tile.pixels[region.peak_index]].values[kEdgeMinimum];
    if (is_owned({position, {1, 1, 1}}, layout, tile.level->box))
      peaks.push_back({position, region.peak - minimum});
  }
}

}  // namespace

Vector<TileLayout> divide_level(const PyramidLevel& level, int axis_count) {
  const Index3& shape = level.box.shape;
  Index length = kCoreLength[axis_count - 2];
  if (axis_count == 2) {
    if (level.factor[2] >= kCoarseFactor) length /= 2;
    length *= std::clamp<Index>(length / std::min(shape[1], shape[2]), 1, kMaxElongation);
  }
  Index3 counts{};
  for (int axis = 0; axis < 3; ++axis) counts[axis] = divide_up(shape[axis], length);
  const Index halo = kHalo[axis_count - 2];
  Vector<TileLayout> tiles;
  for_each_row({{}, counts}, [&](Index3 index) {
    for (; index[2] < counts[2]; ++index[2]) {
      Box core;
      for (int axis = 0; axis < 3; ++axis) {
        core.first[axis] = shape[axis] * index[axis] / counts[axis];
        core.shape[axis] = shape[axis] * (index[axis] + 1) / counts[axis] - core.first[axis];
      }
      tiles.push_back({core, core.expanded({halo, halo, halo}).intersected(level.box)});
    }
  });
  return tiles;
}

void Proposer::propose(int level, const TileLayout& layout, const Network& network,
                       Candidates& candidates, Vector<Peak>& peaks) {
  Vector<Best> bests;
  Vector<std::int32_t> region_ids;
  bool is_first = true;
  partitioner.for_each_partition(tile, [&](const Partition& partition) {
    if (std::exchange(is_first, false)) append_peaks(tile, partition, layout, peaks);
    bests.assign(partition.regions.size(), {});
    extractor.for_each_batch(tile, partition, [&](const FeatureBatch& batch) {
      float scores[kBatchSize];
      network.predict(batch.features[0], scores);
      for (Index j = 0; j < batch.count; ++j) {
        Best& best = bests[batch.keys[j] / kThresholdCount];
        best.key = scores[j] > best.score ? batch.keys[j] : best.key;
        best.score = std::max(best.score, scores[j]);
      }
      for (Index j = 0; j < batch.count; ++j) {
        Best& best = bests[batch.keys[j] / kThresholdCount];
        if (best.key != batch.keys[j]) continue;
        for (int i = 0; i < kFeatureCount; ++i) best.features[i] = batch.features[i][j];
      }
    });

    const RegionMasks masks(tile, partition, bests);
    for (std::size_t index = 1; index < bests.size(); ++index) {
      const ArrayView<const PixelRun> runs = masks.get_runs(index);
      if (runs.empty()) continue;
      const Box box = compute_bounds(tile, runs);
      if (!is_owned(box, layout, tile.level->box)) continue;
      const Best& best = bests[index];
      const Region& region = partition.regions[index];
      region_ids.push_back(region.id);
      Candidate& candidate = candidates.items.emplace_back();
      candidate.level = level;
      candidate.box = box;
      candidate.first_row = candidates.masks.rows();
      append_mask(tile, runs, box, candidates.masks);
      const CandidateSums& sums = extractor.get_sums(best.key);
      const float mean = sums.get_mean_intensity();
      const float size = sums.values[kPixelCount];
      candidate.pixel_count = size * static_cast<float>(count_elements(tile.level->factor));
      candidate.threshold =
          tile.statistics.median + region.get_threshold(best.key % kThresholdCount);
      candidate.background = tile.statistics.median + sums.get_background();
      candidate.height = std::max(mean - sums.get_background(), tile.statistics.noise / 4);
      candidate.deviation =
          std::sqrt(std::max(sums.values[kIntensitySquared] / size - mean * mean, 0.0F));
      candidate.score = best.score;
      candidate.features = best.features;
    }
  });
  Candidate* candidate = candidates.items.data() + candidates.items.size() - region_ids.size();
  for (const std::int32_t id : region_ids) {
    candidate->is_blob_basin = partitioner.was_found_by(id, Elevation::blob_response);
    candidate++->is_distance_basin = partitioner.was_found_by(id, Elevation::distance);
  }
}

}  // namespace spectralcut::engines::objects
