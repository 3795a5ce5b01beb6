#include "analysis/outliers/histogram_outliers.hpp"

#include <algorithm>
#include <numeric>
#include <tuple>

#include "analysis/histogram/peaks.hpp"
#include "analysis/noise/noise_profile.hpp"
#include "analysis/outliers/extremes.hpp"
#include "analysis/outliers/padding.hpp"

namespace spectralcut {
namespace {

/// Returns the key of the next value of `type` above `key`.
Key get_next_key(Key key, PixelType type) {
  if (!is_float(type) || type == PixelType::float64) return key + 1;
  return to_key(std::nextafter(to_level<float>(key), HUGE_VALF));
}

bool is_jpeg_step(const Histogram::State& histogram) {
  const Key step = histogram.keys[1] - histogram.keys[0];
  return !is_float(histogram.type) && histogram.keys[0] != to_key(0) && (step == 2 || step == 3);
}

/// The result of analyzing the image with or without a padding value.
struct Analysis {
  NoiseEstimate noise_profile;
  double* count;  ///< The number of inliers at each level.
};

class HistogramAnalyzer {
 public:
  HistogramAnalyzer(const Histogram& histogram, const SampleSource& source, Scratch& scratch)
      : keys_(histogram.state.keys),
        type_(histogram.state.type),
        source_(source),
        scratch_(scratch),
        levels_(get_levels(histogram, scratch_)),
        scale_(histogram.state),
        total_(std::accumulate(levels_.count, levels_.count + levels_.size, 0.0)),
        strips_(
            read_samples(source.plan.strip_count() * SamplingPlan::kStripLength, source.strips)) {}

  Analysis analyze() {
    if (const std::optional<Key> padding = find_padding_key()) {
      const Analysis inner = analyze_without(padding);
      const LevelSubset content = select_levels(levels_, inner.count, scratch_);
      if (content.size > 1 && !inner.noise_profile.is_constant) {
        // A constant value around uniform content is background, unless it is a page's margin.
        const Distribution all(content, scratch_);
        const bool is_margin =
            inner.noise_profile.texture == Texture::blank && 3 * all.total() > 2 * total_;
        if (is_margin || has_classes(all, inner.noise_profile.texture, scratch_)) return inner;
      }
    }
    return analyze_without(std::nullopt);
  }

 private:
  KeySamples read_samples(Index size, FunctionRef<void(KeySamples)> read) {
    const KeySamples values{scratch_.allocate<Key>(size), scratch_.allocate<std::uint8_t>(size)};
    read(values);
    return values;
  }

  int find_level(Key key) const {
    return static_cast<int>(std::lower_bound(keys_.begin(), keys_.end() - 1, key) - keys_.begin());
  }

  bool is_dominant_bin(int level) const {
    const double* count = levels_.count + level;
    const double neighbor_count =
        std::max(level > 0 ? count[-1] : 0, level + 1 < levels_.size ? count[1] : 0);
    return *count > kMaxDefectFraction * total_ && *count > 2 * neighbor_count;
  }

  /// Padding has a dominant bin, so most images need no grid samples.
  std::optional<Key> find_padding_key() {
    int level = 0;
    while (level < levels_.size && !is_dominant_bin(level)) ++level;
    const SamplingPlan& plan = source_.plan;
    if (level == levels_.size || plan.shape()[1] == 1) return std::nullopt;
    const KeySamples grid = read_samples(plan.grid_size(), source_.grid);
    const auto distance = [&](Index i, Index j) {
      return grid.valid[i] && grid.valid[j] ? std::abs(scale_(grid.keys[i]) - scale_(grid.keys[j]))
                                            : NAN;
    };
    const std::optional<Padding> padding = find_padding(plan.grid_shape(), distance, scratch_);
    if (!padding || !padding->is_distinct) return std::nullopt;
    const Key key = grid.keys[padding->sample];
    return is_dominant_bin(find_level(key)) ? std::optional(key) : std::nullopt;
  }

  /// Whether an integer image's range is narrow and roughly symmetric about `median`, as for
  /// low-amplitude noise after JPEG quantization.
  bool is_compression_artifact(Key minimum, Key median, Key maximum) const {
    const auto [short_tail, long_tail] = std::minmax({median - minimum, maximum - median});
    return !is_float(type_) && long_tail <= kJpegLevels / 4 &&
           (levels_.size == 2 || (short_tail > 0 && 2 * long_tail <= 3 * short_tail + 4));
  }

  /// Whether the levels are too far apart, or too one-sided, to be noise that JPEG has flattened.
  bool exceeds_compression_artifacts(Key minimum, Key median, Key maximum) const {
    return is_float(type_) ? median == minimum || median == maximum
                           : maximum - minimum > kJpegLevels / 2;
  }

  /// The number of levels that would fill [first, end) at its finest step, up to kJpegLevels + 1.
  int count_steps(int first, int end) const {
    if (end - first < 2 || end - first > kJpegLevels) return end - first;
    double finest = HUGE_VAL;
    for (int i = first + 1; i < end; ++i)
      finest = std::min(finest, levels_.position[i] - levels_.position[i - 1]);
    const double steps = (levels_.position[end - 1] - levels_.position[first]) / finest;
    return 1 + static_cast<int>(std::min<double>(kJpegLevels, steps));
  }

  /// A noiseless background is synthetic, so isolated pixels far from it are content.
  bool has_synthetic_dots(const Distribution& levels, const InlierRange& inliers) const {
    double finest = HUGE_VAL;
    for (int i = 1; i < levels.size(); ++i) finest = std::min(finest, levels.gap(i));
    const double span = levels.position(levels.size() - 1) - levels.position(0);
    const auto is_wide = [&](int boundary) {
      return boundary > 0 && boundary < levels.size() &&
             4 * levels.gap(boundary) > kJpegLevels * finest &&
             kMaxDiscreteLevels * levels.gap(boundary) > span;
    };
    return inliers.end - inliers.first <= 3 && (is_wide(inliers.first) || is_wide(inliers.end)) &&
           levels.position(inliers.end - 1) - levels.position(inliers.first) <= 2 * finest;
  }

  /// A 1-D array may be a shuffled sample, so its histogram must also look like noise: few levels,
  /// or tails that extend well towards both limits.
  static bool is_bell_shaped(const Distribution& levels, const InlierRange& inliers) {
    const double radius = std::min(inliers.median - levels.position(0),
                                   levels.position(levels.size() - 1) - inliers.median);
    return levels.size() <= kJpegLevels / 2 || radius > 0.3 * inliers.limits.width();
  }

  Analysis analyze_without(std::optional<Key> padding) {
    Analysis analysis{{}, scratch_.allocate<double>(levels_.size)};
    std::copy_n(levels_.count, levels_.size, analysis.count);
    if (padding) analysis.count[find_level(*padding)] = 0;
    const LevelSubset content = select_levels(levels_, analysis.count, scratch_);
    const double* inlier_counts = remove_extreme_bins(content, scratch_);
    const Distribution distribution(
        inlier_counts ? select_levels(content, inlier_counts, scratch_) : content, scratch_);
    const auto level_at = [&](int index) {
      return static_cast<int>(std::lower_bound(levels_.position, levels_.position + levels_.size,
                                               distribution.position(index)) -
                              levels_.position);
    };

    const InlierRange inliers(distribution);
    const int first = level_at(inliers.first);
    const int end = level_at(inliers.end - 1) + 1;
    const std::optional<Gaussian> gaussian = fit_gaussian(distribution);
    analysis.noise_profile = measure_noise_profile(
        source_.plan, strips_, type_,
        {keys_[first], keys_[end - 1], count_steps(first, end), padding, gaussian.has_value()},
        scratch_);
    const bool is_noise = analysis.noise_profile.texture == Texture::noise;
    const bool is_smoothed =
        analysis.noise_profile.is_constant || analysis.noise_profile.correlation > kNearStructure;
    const int median = level_at(distribution.find_level(distribution.total() / 2));
    const Key minimum = keys_[level_at(0)], maximum = keys_[level_at(distribution.size() - 1)];
    if (is_noise && is_smoothed && is_compression_artifact(minimum, keys_[median], maximum)) {
      std::fill(analysis.count, analysis.count + median, 0);
      std::fill(analysis.count + median + 1, analysis.count + levels_.size, 0);
      analysis.noise_profile.texture = Texture::blank;
      return analysis;
    }
    // Correlated pixels on a constant background are objects, however few of them were sampled.
    const bool has_shapes = is_noise && analysis.noise_profile.correlation > kNearStructure &&
                            exceeds_compression_artifacts(minimum, keys_[median], maximum);
    if (analysis.noise_profile.is_constant &&
        (has_shapes || has_synthetic_dots(distribution, inliers)))
      return {{{Texture::detailed, 0}}, analysis.count};
    // Correlated noise has heavy tails, and its peaks are as wide as small objects.
    const InlierRange wide(distribution, is_noise ? 1 + analysis.noise_profile.correlation : 1,
                           is_noise ? gaussian : std::nullopt);
    const Range inside{level_at(wide.first), level_at(wide.end - 1) + 1};
    const bool has_objects = classify_tails({first, end}, inside, keys_[median], analysis);
    if (is_noise && !has_objects &&
        (source_.plan.shape()[1] > 1 || is_bell_shaped(distribution, inliers)))
      analysis.noise_profile.texture = Texture::blank;
    return analysis;
  }

  /// The levels [first, end).
  struct Range {
    int first;
    int end;
  };

  /// Returns for each level the sampled connected pixels minus twice the isolated ones.
  const int* search_tails(Range inside, Key median, const Analysis& analysis) {
    auto* score = scratch_.allocate<int>(levels_.size);
    std::fill_n(score, levels_.size, 0);
    const Texture texture = analysis.noise_profile.texture;
    const double low = levels_.position[inside.first];
    const double high = levels_.position[inside.end - 1];
    const auto tail = [&](int first, int end) -> Tail {
      while (first < end && analysis.count[first] == 0) ++first;
      while (first < end && analysis.count[end - 1] == 0) --end;
      const double pixels = std::accumulate(levels_.count + first, levels_.count + end, 0.0);
      // In a structured image, outliers this close to the inliers do not affect the fit.
      const bool is_harmless = texture != Texture::noise && pixels > 0 &&
                               levels_.position[first] > low - (high - low) / 4 &&
                               levels_.position[end - 1] < high + (high - low) / 4;
      if (pixels < kMinObjectPixels || is_harmless) return {};
      // Noise has many isolated pixels in its tails, among which a few objects must be found.
      const double sample_size = SamplingPlan::kMinSamples * (texture == Texture::noise ? 16 : 1);
      // A bin's key is that of its highest pixel, so it starts just above the one before.
      return {first > 0 ? get_next_key(keys_[first - 1], type_) : keys_[0], keys_[end - 1],
              static_cast<Index>(std::ceil(pixels / sample_size))};
    };
    const Tails tails{
        {tail(0, inside.first), tail(inside.end, levels_.size)}, median, source_.is_sampled};
    if (tails.ranges[0].stride == 0 && tails.ranges[1].stride == 0) return score;
    source_.tails(tails, [&](const TailPixel& pixel) {
      const int level = find_level(pixel.key);
      if (analysis.count[level] > 0) score[level] += pixel.is_isolated ? -2 : 1;
    });
    return score;
  }

  /// Each tail consists of background noise, then any objects, then hot pixels. Removes the first
  /// and the last from `analysis.count`, and returns whether there are objects.
  bool classify_tails(Range inliers, Range inside, Key median, Analysis& analysis) {
    const int* score = search_tails(inside, median, analysis);
    const bool is_noise = analysis.noise_profile.texture == Texture::noise;
    bool has_objects = false;
    for (const int sign : {-1, 1}) {
      const int start = sign < 0 ? inliers.first - 1 : inliers.end;
      const int length = sign < 0 ? inliers.first : levels_.size - inliers.end;
      const auto level = [&](int i) { return start + sign * i; };
      Range object_range{0, 0};
      for (int i = 0, first = 0, sum = 0, best = 0; i < length; ++i) {
        if (sum <= 0) std::tie(first, sum, best) = std::tuple(i, 0, kMinObjectPixels - 1);
        sum += score[level(i)];
        if (sum <= best) continue;
        best = sum;
        object_range = {object_range.end > 0 ? object_range.first : first, i + 1};
      }
      const auto pixels_up_to = [&](int end) {
        double pixels = 0;
        for (int i = 0; i < end; ++i) pixels += analysis.count[level(i)];
        return pixels;
      };
      has_objects |= object_range.end > 0;
      if (!is_noise || pixels_up_to(object_range.first) > kMaxDefectFraction / 4 * total_)
        object_range.first = 0;
      // Levels without samples are classified like the preceding ones.
      while ((!is_noise || object_range.end > 0) && object_range.end < length &&
             score[level(object_range.end)] >= 0)
        ++object_range.end;
      const auto is_outlier = [&](int i) {
        return i < object_range.first || i >= object_range.end;
      };
      const double outlier_count = pixels_up_to(length) - pixels_up_to(object_range.end);
      if (outlier_count > 2 * kMaxDefectFraction * total_ &&
          count_peaks(Distribution(select_levels(levels_, analysis.count, scratch_), scratch_),
                      analysis.noise_profile.texture) > 1) {
        has_objects = true;
        continue;
      }
      for (int i = 0; i < length; ++i) {
        if (is_outlier(i)) analysis.count[level(i)] = 0;
      }
    }
    return has_objects;
  }

  const std::vector<Key>& keys_;
  PixelType type_;
  const SampleSource& source_;
  Scratch& scratch_;
  Levels levels_;
  LevelScale scale_;
  double total_;
  KeySamples strips_;
};

}  // namespace

void analyze_histogram(Histogram& histogram, const SampleSource& source,
                       Workspace::Memory& memory) {
  Histogram::State& state = histogram.state;
  // Reserves for the maximum number of levels, so that the next frame allocates nothing.
  memory.scratch.reset((1 << 20) + get_max_bin_count(state.type) * sizeof(double) * 48);

  state.outlier_counts.reserve(2 * get_max_bin_count(state.type));
  // Two levels are a mask, unless they are one step of JPEG's quantized block means apart.
  const bool is_mask = histogram.size() < 2 || (histogram.size() == 2 && !is_jpeg_step(state));
  if (is_mask || source.plan.strip_count() * SamplingPlan::kStripLength < SamplingPlan::kMinSamples)
    return;
  const Analysis analysis = HistogramAnalyzer(histogram, source, memory.scratch).analyze();
  state.noise_profile = analysis.noise_profile;  // NOLINT(*-slicing): the other fields are internal
  if (std::find(analysis.count, analysis.count + histogram.size(), 0.0) ==
      analysis.count + histogram.size())
    return;
  state.outlier_counts.resize(histogram.size());
  for (int i = 0; i < histogram.size(); ++i)
    state.outlier_counts[i] = analysis.count[i] > 0 ? 0 : state.counts[i];
}

void analyze_histogram(Histogram& histogram, const GraySource& image, bool is_sampled,
                       Workspace::Memory& memory, int threads) {
  const PixelSampler sampler(image, {}, image.shape());
  analyze_histogram(histogram,
                    {sampler.plan(), is_sampled, [&](KeySamples out) { sampler.read_strips(out); },
                     [&](KeySamples out) { sampler.read_grid(out); },
                     [&](const Tails& tails, FunctionRef<void(const TailPixel&)> visit) {
                       sampler.search_tails(tails, threads, visit);
                     }},
                    memory);
}

}  // namespace spectralcut
