#include "analysis/outliers/extremes.hpp"

#include "analysis/histogram/peaks.hpp"
#include "analysis/outliers/inlier_range.hpp"

namespace spectralcut {
namespace {

/// An extreme group lies beyond the inlier limit by half the inlier range, plus this many ranges
/// times its squared odds: a frequent value is more likely to be the background.
constexpr double kRangesPerSquaredOdds = 8;

}  // namespace

ValidRange find_extreme_limits(const Levels& levels, double min_count, Scratch& scratch) {
  if (levels.size < 4) return {};
  const Distribution inner(slice_levels(levels, 1, levels.size - 1), scratch);
  const InlierRange inliers(inner);
  const double total = inner.total() + levels.count[0] + levels.count[levels.size - 1];
  const auto find_limit = [&](int sign) {
    const int end_level = sign < 0 ? 0 : levels.size - 1;
    const double end_count = levels.count[end_level];
    const double end_distance = sign * (levels.position[end_level] - inliers.limit(sign));
    const auto to_position = [&](double distance) { return inliers.limit(sign) + sign * distance; };
    const auto count_beyond = [&](double distance) {
      return count_pixels_beyond(inner, inner.find_boundary(to_position(distance)), sign);
    };
    const double odds = end_count / (total - end_count);
    const double min_distance =
        (0.5 + kRangesPerSquaredOdds * odds * odds) * inliers.limits.width();
    if (!(end_distance > min_distance)) return sign * HUGE_VAL;
    const double outer_count = count_beyond(end_distance / 2);
    if (end_count >= std::max(min_count, outer_count)) {
      // A blurred edge is uniform over the levels in between; objects concentrate in the nearer
      // half.
      return to_position(count_beyond(0) < 4 * outer_count ? 0 : end_distance / 2);
    }
    const double far_count = count_beyond(2 * min_distance) + end_count;
    const auto count_modes = [&] {
      const Levels content = slice_levels(inner.levels(), inliers.first, inliers.end);
      return content.size < 2 ? 1 : count_peaks(Distribution(content, scratch), Texture::noise);
    };
    const bool is_debris = far_count >= min_count && count_beyond(0) < 2 * far_count &&
                           far_count < 2 * kMaxDefectFraction * total * (count_modes() - 1);
    return is_debris ? to_position(min_distance) : sign * HUGE_VAL;
  };
  return {find_limit(-1), find_limit(1)};
}

const double* remove_extreme_bins(const Levels& levels, Scratch& scratch) {
  if (levels.size < kMaxDiscreteLevels) return nullptr;
  const ValidRange range = find_extreme_limits(levels, kMinObjectPixels, scratch);
  const double* position = levels.position;
  const auto first = std::lower_bound(position, position + levels.size, range.low) - position;
  const auto end = std::upper_bound(position, position + levels.size, range.high) - position;
  if (end - first == levels.size || end - first < 2) return nullptr;
  auto* count = scratch.allocate<double>(levels.size);
  std::fill_n(count, levels.size, 0.0);
  std::copy(levels.count + first, levels.count + end, count + first);
  return count;
}

std::pair<int, int> find_levels_within_gaps(const Distribution& levels) {
  int first = levels.find_level(2 * kMaxDefectFraction * levels.total());
  int last = levels.find_level((1 - 2 * kMaxDefectFraction) * levels.total());
  for (int size = 0; size != last - first + 1;) {
    size = last - first + 1;
    const auto is_narrow = [&](int boundary) {
      return levels.gap(boundary) <= levels.position(last) - levels.position(first);
    };
    while (first > 0 && is_narrow(first)) --first;
    while (last + 1 < levels.size() && is_narrow(last + 1)) ++last;
  }
  return {first, last};
}

}  // namespace spectralcut
