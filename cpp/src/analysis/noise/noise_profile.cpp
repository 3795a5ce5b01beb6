// Noise is uncorrelated beyond a few pixels. JPEG correlates it within blocks of eight pixels, so
// structure must be correlated across every column of those blocks, or over a longer lag.
#include "analysis/noise/noise_profile.hpp"

#include <array>
#include <cmath>
#include <numeric>

#include "core/compiler.hpp"

namespace spectralcut {
namespace {

constexpr Index kJpegBlock = 8;
/// The minimum correlation of structure at a lag of a block or more.
constexpr double kFarStructure = 0.08;
/// For exponential decay, the correlation at lag 4 is the square of that at lag 2. Filtered noise
/// has less than this fraction of it.
constexpr double kFilteredDecay = 0.5;
/// The correlation of illumination decreases by less than this over a dozen pixels.
constexpr double kDetail = 0.03;

/// Sums over pairs of pixels, by the first one's column in a JPEG block.
struct PairSums {
  std::array<float, kJpegBlock> count{};
  std::array<float, kJpegBlock> products{};
  std::array<float, kJpegBlock> squares{};

  double size() const { return total(count); }
  double correlation() const {
    return total(squares) > 0 ? 2 * total(products) / total(squares) : 0;
  }
  double min_correlation() const {
    double minimum = 1;
    for (int i = 0; i < kJpegBlock; ++i) {
      if (squares[i] > 0) minimum = std::min<double>(minimum, 2 * products[i] / squares[i]);
    }
    return minimum;
  }

  static double total(const std::array<float, kJpegBlock>& sums) {
    return std::accumulate(sums.begin(), sums.end(), 0.0);
  }
};

SPECTRALCUT_KERNEL void subtract_mean(float* SPECTRALCUT_RESTRICT values, const float* weights,
                                      Index size, float used) {
  std::array<float, kJpegBlock> sums{};
  for (Index at = 0; at < size; at += kJpegBlock) {
#pragma omp simd
    for (Index i = 0; i < kJpegBlock; ++i) sums[i] += values[at + i];
  }
  const auto mean = static_cast<float>(PairSums::total(sums) / used);
  for (Index i = 0; i < size; ++i) values[i] -= mean * weights[i];
}

/// `values` are centered, and zero where `weights` are. Strips are padded to twice their length.
SPECTRALCUT_KERNEL PairSums sum_pairs(const float* values, const float* weights, Index strips,
                                      Index lag) {
  PairSums pairs;
  for (Index first = 0; first < 2 * SamplingPlan::kStripLength * strips;
       first += 2 * SamplingPlan::kStripLength) {
    for (Index at = first; at < first + SamplingPlan::kStripLength + kJpegBlock; at += kJpegBlock) {
#pragma omp simd
      for (Index i = 0; i < kJpegBlock; ++i) {
        const float a = values[at + i];
        const float b = values[at + i + lag];
        const float both = weights[at + i] * weights[at + i + lag];
        pairs.count[i] += both;
        pairs.products[i] += a * b;
        pairs.squares[i] += both * (a * a + b * b);
      }
    }
  }
  return pairs;
}

/// Returns a value that is proportional to the distance of `key` from `inliers.low`. Integers are
/// first shifted below 2^52, where bit operations convert them, which AVX2 has no instruction for.
template <bool kIsFloat>
SPECTRALCUT_KERNEL double get_offset(Key key, Key low, int shift) {
  if constexpr (kIsFloat) return to_level<double>(key) / 2 - to_level<double>(low) / 2;
  return bit_cast<double>((key - low) >> shift | bit_cast<Key>(0x1p52)) - 0x1p52;
}

struct InlierCounts {
  Index used = 0;
  Index repeats = 0;  ///< Those that equal the previous pixel.
};

/// Writes the inliers among `length` samples on a scale from 0 to 1, with a weight of 1.
template <bool kIsFloat>
SPECTRALCUT_KERNEL InlierCounts scale_inliers(const Key* keys, const std::uint8_t* valid,
                                              Index length, const InlierKeys& inliers,
                                              float* SPECTRALCUT_RESTRICT values,
                                              float* SPECTRALCUT_RESTRICT weights) {
  const Key low = inliers.low;
  const Key span = inliers.high - low;
  const Key padding = inliers.padding.value_or(low - 1);
  const int shift = span >> 52 ? 12 : 0;
  const double unit = 1 / simd_max(get_offset<kIsFloat>(inliers.high, low, shift), 0x1p-1022);
  int used = 0;
  for (Index i = 0; i < length; ++i) {
    const bool is_inlier = (keys[i] - low <= span) & (keys[i] != padding) & (valid[i] != 0);
    values[i] =
        static_cast<float>(get_offset<kIsFloat>(is_inlier ? keys[i] : low, low, shift) * unit);
    weights[i] = static_cast<float>(static_cast<int>(is_inlier));
    used += is_inlier;
  }
  int repeats = static_cast<int>(weights[0]);
#pragma omp simd reduction(+ : repeats)
  for (Index i = 1; i < length; ++i) repeats += (keys[i] == keys[i - 1]) & (weights[i] > 0);
  return {used, repeats};
}

/// Writes the scaled inliers of each strip at its column in a JPEG block, to zeroed arrays.
InlierCounts scale_strips(const SamplingPlan& plan, KeySamples strips, PixelType type,
                          const InlierKeys& inliers, float* values, float* weights) {
  constexpr Index kLength = SamplingPlan::kStripLength;
  constexpr Index kMaxSize = SamplingPlan::kMaxStrips * kLength;
  const Index size = plan.strip_count() * kLength;
  if (size == 0) return {};
  const Index width = plan.shape()[2];
  std::array<Index, SamplingPlan::kMaxStrips> columns;
  std::array<std::uint8_t, kMaxSize> valid;
  std::copy_n(strips.valid, size, valid.begin());
  for (Index strip = 0; strip < plan.strip_count(); ++strip) {
    columns[strip] = plan.strip_start(strip) % width;
    // A strip ends with its row, because the wrap would look like an edge, unless the image is
    // narrow.
    for (Index i = width - columns[strip]; i < kLength && width >= 2 * kLength; ++i)
      valid[strip * kLength + i] = 0;
  }
  // One strip is too short for a vectorized loop, so all are scaled at once.
  alignas(64) float packed[2][kMaxSize];
  InlierCounts counts = is_float(type)
                            ? dispatch<scale_inliers<true>>(strips.keys, valid.data(), size,
                                                            inliers, +packed[0], +packed[1])
                            : dispatch<scale_inliers<false>>(strips.keys, valid.data(), size,
                                                             inliers, +packed[0], +packed[1]);
  for (Index first = 0; first < size; first += kLength) {
    const Index at = 2 * first + columns[first / kLength] % kJpegBlock;
    std::copy_n(packed[0] + first, kLength, values + at);
    std::copy_n(packed[1] + first, kLength, weights + at);
    // The first pixel of a strip has no previous pixel, and always counts as a repeat.
    counts.repeats += first > 0 && weights[at] > 0 && strips.keys[first] != strips.keys[first - 1];
  }
  return counts;
}

}  // namespace

NoiseEstimate measure_noise_profile(const SamplingPlan& plan, KeySamples strips, PixelType type,
                                    const InlierKeys& inliers, Scratch& scratch) {
  const Index size = 2 * SamplingPlan::kStripLength * plan.strip_count();
  auto* values = scratch.allocate<float>(size);
  auto* weights = scratch.allocate<float>(size);
  std::fill_n(values, size, 0.0F);
  std::fill_n(weights, size, 0.0F);
  const auto [used, repeats] = scale_strips(plan, strips, type, inliers, values, weights);
  if (used < SamplingPlan::kMinSamples) return {};
  dispatch<subtract_mean>(values, weights, size, static_cast<float>(used));

  const auto sum_at_lag = [&](Index lag) {
    return dispatch<sum_pairs>(values, weights, plan.strip_count(), lag);
  };
  NoiseEstimate profile{
      {Texture::noise, 0}, std::max(sum_at_lag(1).correlation(), 0.0), 10 * repeats > 9 * used};

  const PairSums near = sum_at_lag(2);
  const PairSums block = sum_at_lag(kJpegBlock);
  const PairSums far = sum_at_lag(13);  // shares no period with the other two
  // Correlation reduces the effective sample size.
  const double error =
      kSignificantErrors *
      std::sqrt((1 + kJpegBlock * profile.correlation * profile.correlation) / (far.size() + 1));
  const double nearby = inliers.level_count > kJpegLevels
                            ? near.correlation()
                            : std::min(near.correlation(), near.min_correlation());
  const double distant = std::max(std::abs(block.correlation()), std::abs(far.correlation()));
  // Smoothing and interpolation correlate nearby pixels too, but they make the noise Gaussian, and
  // their correlation decays faster than that of a texture, which is about exponential.
  const auto is_filtered_noise = [&] {
    const double limit = kFilteredDecay * near.correlation() * near.correlation() + kFarStructure;
    return inliers.is_gaussian && sum_at_lag(4).correlation() < std::min(limit, kNearStructure);
  };
  if (distant > kFarStructure + error || (nearby > kNearStructure && !is_filtered_noise())) {
    const double lost = std::abs(near.correlation() - far.correlation());
    const bool detailed = lost > kDetail + error * (1 - near.correlation());
    profile.texture = detailed ? Texture::detailed : Texture::smooth;
    profile.detail = detailed ? std::max(near.correlation(), distant) : 0;
    return profile;
  }
  // Regions may differ only in their variance.
  for (Index i = 0; i < size; ++i) values[i] = std::abs(values[i]);
  dispatch<subtract_mean>(values, weights, size, static_cast<float>(used));
  if (sum_at_lag(kJpegBlock).correlation() > kFarStructure + error) return {};
  return profile;
}

NoiseEstimate measure_noise_profile(const GraySource& image) {
  const PixelSampler sampler(image, {}, image.shape());
  const Index size = sampler.plan().strip_count() * SamplingPlan::kStripLength;
  Vector<Key> keys(size);
  Vector<std::uint8_t> valid(size);
  const KeySamples strips{keys.data(), valid.data()};
  sampler.read_strips(strips);
  Vector<Key> sorted;
  for (Index i = 0; i < size; ++i) {
    if (valid[i]) sorted.push_back(keys[i]);
  }
  std::sort(sorted.begin(), sorted.end());
  Histogram histogram;
  histogram.state.type = image.type();
  for (const Key key : sorted) {
    if (histogram.empty() || key != histogram.state.keys.back()) {
      histogram.state.keys.push_back(key);
      histogram.state.counts.push_back(0);
    }
    ++histogram.state.counts.back();
  }
  if (histogram.size() < 2) return {{Texture::noise, 0}, 0, true};
  Scratch scratch;
  const Distribution levels(get_levels(histogram, scratch), scratch);
  const InlierRange range(levels);
  const InlierKeys inliers{histogram.state.keys[range.first], histogram.state.keys[range.end - 1],
                           range.end - range.first, std::nullopt, fit_gaussian(levels).has_value()};
  return measure_noise_profile(sampler.plan(), strips, image.type(), inliers, scratch);
}

}  // namespace spectralcut
