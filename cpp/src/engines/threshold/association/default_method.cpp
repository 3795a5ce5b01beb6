#include "engines/threshold/association/default_method.hpp"

#include <algorithm>

#include "analysis/blank.hpp"
#include "analysis/histogram/peaks.hpp"
#include "analysis/outliers/extremes.hpp"

namespace spectralcut::engines::threshold {
namespace {

/// The levels to fit, and the position of a fixed cut that separates extreme levels from them.
struct Content {
  Levels levels;
  std::optional<double> extreme_cut = std::nullopt;
};

/// Extreme levels get a class only if the other levels need exactly `classes` - 1.
Content separate_extremes(const Levels& inliers, Texture texture, int classes, Scratch& scratch) {
  const double* count = remove_extreme_bins(inliers, scratch);
  if (!count) return {inliers};
  const LevelSubset remaining = select_levels(inliers, count, scratch);
  if (remaining.max_class_count() < classes) return {inliers};
  const Distribution levels(remaining, scratch);
  if (classes == 2) return {has_classes(levels, texture, scratch) ? Levels{remaining} : inliers};
  if (count_peaks(levels, texture) != classes - 1) return {remaining};
  const Distribution all(inliers, scratch);
  const int first = remaining.index[0];
  const int end = first + remaining.size;
  const bool is_low = count_pixels_beyond(all, first, -1) > count_pixels_beyond(all, end, 1);
  return {remaining, all.boundary_position(is_low ? first : end)};
}

/// Whether the longer tail of `levels` is on the dark side.
bool has_dark_tail(const Levels& levels, Scratch& scratch) {
  const Distribution all(levels, scratch);
  const InlierRange range(all);
  return range.median - range.limits.low > range.limits.high - range.median;
}

Levels mirror_levels(const Levels& levels, Scratch& scratch) {
  auto* position = scratch.allocate<double>(levels.size);
  auto* count = scratch.allocate<double>(levels.size);
  for (int i = 0, j = levels.size - 1; j >= 0; ++i, --j) {
    position[i] = levels.span() - levels.position[j];
    count[i] = levels.count[j];
  }
  return {levels.size,
          position,
          count,
          false,
          levels.size - levels.last_cut,
          levels.size - levels.first_cut};
}

/// Orients `levels` with the longer tail on the bright side, so that an image and its negative get
/// the same classes.
Cuts find_symmetric_cuts(const Levels& levels, const NoiseProfile& noise_profile, int classes,
                         Scratch& scratch) {
  const bool is_mirrored = has_dark_tail(levels, scratch);
  const Distribution oriented(is_mirrored ? mirror_levels(levels, scratch) : levels, scratch);
  Cuts cuts;
  if (classes == 2) {
    cuts.push_back(find_foreground_cut(oriented, noise_profile, scratch));
  } else {
    cuts = find_multiclass_cuts(oriented, classes, scratch);
  }
  if (!is_mirrored) return cuts;
  std::reverse(cuts.begin(), cuts.end());
  for (int& cut : cuts) cut = levels.size - cut;
  return cuts;
}

}  // namespace

int choose_class_count(const Levels& levels, const Histogram::State& histogram, Scratch& scratch) {
  const LevelSubset inliers = select_inliers(levels, histogram, scratch);
  if (is_blank(levels, inliers, histogram.noise_profile.texture, scratch)) return 1;
  if (inliers.size < 2) return 2;
  const double min_count = *std::min_element(inliers.count, inliers.count + inliers.size);
  const Distribution all(inliers, scratch);
  const bool has_class_per_level =
      inliers.size <= kMaxDiscreteLevels &&
      (histogram.noise_profile.texture != Texture::noise || is_discrete(all)) &&
      min_count > std::min<double>(2 * kMinObjectPixels, kNegligibleFraction * all.total());
  if (has_class_per_level) return inliers.size;
  const double* count = remove_extreme_bins(inliers, scratch);
  return std::max(
      count_class_peaks(count ? Distribution(select_levels(inliers, count, scratch), scratch) : all,
                        histogram.noise_profile.texture),
      2);
}

Cuts find_default_cuts(const Levels& levels, Levels inliers, const NoiseProfile& noise_profile,
                       int classes, Scratch& scratch) {
  if (classes == 2 && is_blank(levels, inliers, noise_profile.texture, scratch)) return {};
  if (inliers.max_class_count() < classes) inliers = levels;
  const auto [content, extreme_cut] =
      separate_extremes(inliers, noise_profile.texture, classes, scratch);
  Cuts cuts =
      find_symmetric_cuts(content, noise_profile, classes - extreme_cut.has_value(), scratch);
  // Each excluded level joins the nearer class.
  const auto to_cut = [&](double position) {
    return static_cast<int>(
        std::upper_bound(levels.position, levels.position + levels.size, position) -
        levels.position);
  };
  for (int& cut : cuts) cut = to_cut((content.position[cut - 1] + content.position[cut]) / 2);
  if (extreme_cut) {
    cuts.push_back(to_cut(*extreme_cut));
    if (*extreme_cut < content.position[0]) std::rotate(cuts.begin(), cuts.end() - 1, cuts.end());
  }
  int min_cut = levels.first_cut;
  int max_cut = levels.last_cut - cuts.size;
  for (int& cut : cuts) {
    cut = std::clamp(cut, min_cut, ++max_cut);
    min_cut = cut + 1;
  }
  return cuts;
}

}  // namespace spectralcut::engines::threshold
