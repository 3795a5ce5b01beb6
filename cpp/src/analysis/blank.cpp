#include "analysis/blank.hpp"

#include <tuple>

#include "analysis/histogram/peaks.hpp"
#include "analysis/outliers/extremes.hpp"
#include "core/sampling.hpp"

namespace spectralcut {
namespace {

/// A `Histogram` holds standard vectors, which only reuse can keep from being allocated for each
/// frame. The result is valid until the next call on this thread.
const Histogram& compute_histogram(const ImageView& image, bool should_flatten, int threads) {
  thread_local Workspace workspace(0);
  Histogram& histogram = workspace.memory().fitted;
  histogram.clear();
  should_flatten ? histogram.add(image, FlattenOptions{}, workspace, threads)
                 : histogram.add(image, workspace, threads);
  return histogram;
}

}  // namespace

LevelSubset select_inliers(const Levels& levels, const Histogram::State& histogram,
                           Scratch& scratch) {
  if (histogram.outlier_counts.empty()) return select_levels(levels, levels.count, scratch);
  auto* count = scratch.allocate<double>(levels.size);
  for (int i = 0; i < levels.size; ++i)
    count[i] = static_cast<double>(histogram.counts[i] - histogram.outlier_counts[i]);
  return select_levels(levels, count, scratch);
}

bool is_discrete(const Distribution& levels) {
  const double* count = levels.levels().count;
  return levels.size() <= kMaxDiscreteLevels &&
         std::min(count[0], count[levels.size() - 1]) > kMaxNoiseEndFraction * levels.total();
}

bool is_blank(const Levels& levels, const Levels& inliers, Texture texture, Scratch& scratch) {
  return texture == Texture::blank &&
         (inliers.size < 2 || (!is_discrete(Distribution(levels, scratch)) &&
                               count_peaks(Distribution(inliers, scratch), texture) == 1));
}

bool is_blank(const Histogram& histogram) {
  if (histogram.size() < 2) return true;
  Scratch scratch;
  const Levels levels = get_levels(histogram, scratch);
  return is_blank(levels, select_inliers(levels, histogram.state, scratch),
                  histogram.noise_profile().texture, scratch);
}

bool is_blank(const ImageView& image, int threads) {
  for (int c = 0; c < image.channels; ++c) {
    const ImageView channel = image.channels > 1 ? image.channel(c) : image;
    const Histogram& histogram = compute_histogram(channel, false, threads);
    const bool is_smooth =
        !histogram.empty() && histogram.noise_profile().texture == Texture::smooth;
    if (!is_blank(is_smooth ? compute_histogram(channel, true, threads) : histogram)) return false;
  }
  return true;
}

bool is_blank(const std::vector<ImageView>& blocks, int threads) {
  for (int c = 0; c < blocks.front().channels; ++c) {
    Histogram total;
    std::vector<Texture> textures;
    for (const ImageView& block : blocks) {
      const Histogram& histogram = compute_histogram(block.channel(c), false, threads);
      textures.push_back(histogram.noise_profile().texture);
      total += histogram;
    }
    // Among hundreds of blocks of noise, a few appear structured by chance.
    const std::size_t rank = textures.size() - 1 - textures.size() / 16;
    total.set_noise_profile({select_by_rank(textures, rank), 0});
    if (!is_blank(total)) return false;
  }
  return true;
}

std::pair<double, double> find_inlier_range(const ImageView& image, int threads) {
  const Histogram& histogram = compute_histogram(image, false, threads);
  if (histogram.empty()) fail_no_valid_pixel();
  Scratch scratch;
  const LevelSubset inliers =
      select_inliers(get_levels(histogram, scratch), histogram.state, scratch);
  int first = 0;
  int last = inliers.size - 1;
  // Beside a uniform background, the extreme pixels are the only content. Noise alone spans little
  // more than its inlier range.
  const auto keep_if_content = [&](int low, int high) {
    if (low >= high || high - low == last - first) return;
    const Distribution remaining(slice_levels(inliers, low, high + 1), scratch);
    if (!is_background(remaining, histogram.noise_profile().texture, scratch) ||
        inliers.position[high] - inliers.position[low] > 2 * InlierRange(remaining).limits.width())
      std::tie(first, last) = std::pair(low, high);
  };
  if (const double* count = remove_extreme_bins(inliers, scratch)) {
    const LevelSubset remaining = select_levels(inliers, count, scratch);
    keep_if_content(remaining.index[0], remaining.index[remaining.size - 1]);
  }
  if (first < last) {
    const auto [low, high] =
        find_levels_within_gaps(Distribution(slice_levels(inliers, first, last + 1), scratch));
    keep_if_content(first + low, first + high);
  }
  if (last - first > 1) {
    // Pixels that are too few for an object are outliers even if they are not isolated.
    const Distribution content(slice_levels(inliers, first, last + 1), scratch);
    const int low = content.find_level(kMinObjectPixels - 1);
    const int high = content.find_level(content.total() - kMinObjectPixels);
    if (low < high) std::tie(first, last) = std::pair(first + low, first + high);
  }
  return {histogram.level(inliers.index[first]).as<double>(),
          histogram.level(inliers.index[last]).as<double>()};
}

}  // namespace spectralcut
