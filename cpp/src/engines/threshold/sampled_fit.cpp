#include "engines/threshold/sampled_fit.hpp"

#include <atomic>

#include "analysis/blank.hpp"
#include "analysis/histogram/peaks.hpp"
#include "analysis/pixel_sampler.hpp"
#include "engines/threshold/association/default_method.hpp"
#include "engines/threshold/fit.hpp"
#include "image/sample_types.hpp"

namespace spectralcut::engines::threshold {
namespace {

/// The cut of each part may relabel this fraction of the pixels, and an eighth of the smaller
/// class. The error of the whole sample is typically a tenth of the largest error of its parts.
constexpr double kMaxDisagreement = 0.03;
/// A mask may leave fewer valid pixels in the sample, which are too few to fit.
constexpr double kMinSampleSize = 8192;

/// Whether objects that the sample has missed could decide the cut. As in `find_foreground_cut`,
/// they do so only beside a plain background, and if they explain more variance than its texture.
/// Objects that would contribute `kMinSamples` pixels to the sample are not missed.
bool may_have_missed_objects(const Distribution& levels, const Histogram::State& histogram,
                             Scratch& scratch) {
  const InlierRange inliers(levels);
  const double tail_count =
      count_pixels_beyond(levels, inliers.first, -1) + count_pixels_beyond(levels, inliers.end, 1);
  if (tail_count >= SamplingPlan::kMinSamples) return false;
  const LevelScale scale(histogram);
  const auto [lowest, highest] = visit_sample_type(histogram.type, [&](auto zero) {
    using Limits = std::numeric_limits<decltype(zero)>;
    return std::pair(scale(to_key(Limits::lowest())), scale(to_key(Limits::max())));
  });
  const double max_contrast =
      std::max(lowest < inliers.limits.low ? inliers.median - lowest : 0,
               highest > inliers.limits.high ? highest - inliers.median : 0);
  const double texture = histogram.noise_profile.detail *
                         sum_squared_distances(levels, inliers.first, inliers.end, inliers.median);
  return SamplingPlan::kMinSamples * max_contrast * max_contrast > texture &&
         is_background(levels, histogram.noise_profile.texture, scratch);
}

/// Returns the number of pixels of the `whole` sample that lie below the cut of `part`.
double fit_part(const Histogram::State& part, const Histogram::State& whole,
                const Distribution& levels, Scratch& scratch) {
  auto* count = scratch.allocate<double>(levels.size());
  std::fill_n(count, levels.size(), 0.0);
  int level = 0;
  for (std::size_t i = 0; i < part.keys.size(); ++i) {
    while (level + 1 < levels.size() && whole.keys[level] < part.keys[i]) ++level;
    if (whole.outlier_counts.empty() || whole.outlier_counts[level] == 0)
      count[level] += static_cast<double>(part.counts[i]);
  }
  const LevelSubset inliers = select_levels(levels.levels(), count, scratch);
  if (inliers.size < 2) return -HUGE_VAL;
  const Cuts cuts = find_default_cuts(inliers, inliers, whole.noise_profile, 2, scratch);
  return cuts.size == 0 ? levels.total() : levels.pixels_below(inliers.index[cuts.at[0] - 1] + 1);
}

/// Returns the middle of the gap above `bin`, in which the image may have pixels of both classes.
Value find_gap_center(const Histogram& histogram, int bin) {
  const Histogram::State& state = histogram.state;
  if (!is_float(state.type))
    return to_value_of_type(state.keys[bin] + (state.keys[bin + 1] - state.keys[bin]) / 2,
                            state.type);
  const Value low = histogram.level(bin);
  const Value high = histogram.level(bin + 1);
  const Value center = ceil_to_type(low.as<double>() / 2 + high.as<double>() / 2, state.type);
  return center < high ? center : low;
}

}  // namespace

bool allows_sampling(const ThresholdOptions& options) {
  return options.method == ThresholdMethod::automatic && options.classes == 2 && !options.lowest &&
         !options.highest && !options.binning.bins && !options.binning.range;
}

bool fit_sample(Workspace::Memory& memory, FunctionRef<void(Histogram&)> analyze, int threads,
                ThresholdFit& fit) {
  Histogram& sample = memory.fitted;
  sample.clear();
  sample.state.binning = {};
  // Reserves for the maximum number of levels, so that the next frame allocates nothing.
  const Index max_levels = get_max_bin_count(memory.parts[0].fitted.state.type);
  sample.state.keys.reserve(2 * max_levels);
  sample.state.counts.reserve(2 * max_levels);
  for (Workspace::Memory& part : memory.parts) {
    sample += part.fitted;
    part.scratch.reset(max_levels * sizeof(double) * 16);
  }
  // An image with few levels is counted quickly, and its rare levels matter.
  if (sample.size() <= kMaxDiscreteLevels) return false;
  analyze(sample);
  fit_histogram(sample, nullptr, {}, memory.scratch, fit);

  Scratch& scratch = memory.scratch;
  const Distribution levels(get_levels(sample, scratch), scratch);
  const LevelSubset inliers = select_inliers(levels.levels(), sample.state, scratch);
  if (levels.total() < kMinSampleSize || inliers.size <= kMaxDiscreteLevels ||
      may_have_missed_objects(Distribution(inliers, scratch), sample.state, scratch))
    return false;

  const auto below = static_cast<double>(fit.counts[0]);
  fit.counts.clear();
  if (fit.thresholds.values.empty()) return true;  // The parts have even less evidence of classes.
  const double tolerance =
      std::min(kMaxDisagreement * levels.total(), std::min(below, levels.total() - below) / 8);
  std::atomic<bool> is_stable = true;
  parallel_for(BlockHistogram::kPartCount, threads, [&](Index index, int) {
    Workspace::Memory& part = memory.parts[index];
    if (is_stable && std::abs(fit_part(part.fitted.state, sample.state, levels, part.scratch) -
                              below) > tolerance)
      is_stable = false;
  });
  fit.thresholds.values[0] = find_gap_center(sample, levels.find_level(below - 1));
  return is_stable;
}

}  // namespace spectralcut::engines::threshold
