#include "features/appearance.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>
#include <utility>

#include "core/parallel.hpp"
#include "core/sampling.hpp"
#include "core/vector_math.hpp"
#include "image/sample_types.hpp"

namespace spectralcut {
namespace {

constexpr Index kRunLength = 32;
constexpr Index kRunCount = 128;
/// One sampled pixel in this many may be an outlier, at either end of the range.
constexpr Index kPixelsPerOutlier = 256;
constexpr Index kMaxOutliers = 7;
/// With fewer valid pixels than this, or a constant sample, more runs are sampled.
constexpr Index kMinSampleSize = 1024;
constexpr float kFullScale = 100.0F;

/// The largest values added so far, in descending order.
struct LargestValues {
  LargestValues() { values.fill(-std::numeric_limits<double>::infinity()); }

  void add(double value) {
    if (value <= values.back()) return;
    for (double& entry : values) {
      if (value > entry) std::swap(value, entry);
    }
  }

  std::array<double, kMaxOutliers + 1> values;
};

/// The extreme values of each channel in a sample of the valid pixels.
struct RangeSample {
  std::vector<LargestValues> maxima, negated_minima;
  Index size = 0;

  explicit RangeSample(int channel_count) : maxima(channel_count), negated_minima(channel_count) {}

  void add_run(const PixelReader& reader, Index first, Index count) {
    std::uint8_t valid_buffer[kRunLength];
    const std::uint8_t* valid = reader.read_validity(first, count, valid_buffer);
    const Index invalid_count = valid ? std::count(valid, valid + count, 0) : 0;
    if (invalid_count == count) return;
    size += count - invalid_count;
    visit_sample_type(reader.image().type, [&](auto zero) {
      decltype(zero) buffer[kRunLength];
      for (int c = 0; c < reader.image().channels; ++c) {
        const auto* samples = reader.read_samples(first, count, c, buffer);
        for (Index i = 0; i < count; ++i) {
          if (valid && !valid[i]) continue;
          maxima[c].add(static_cast<double>(samples[i]));
          negated_minima[c].add(-static_cast<double>(samples[i]));
        }
      }
    });
  }

  /// Adds a stratified sample of `run_count` runs. Returns true if that is the whole image.
  bool add_image(const ImageView& image, Index run_count) {
    const PixelReader reader(image);
    const Index total = divide_up(image.pixels(), kRunLength);
    const Strata strata = Strata::with_stratum_length(total, divide_up(total, run_count));
    Random random(0);
    for (Index i = 0; i < strata.size(); ++i) {
      const Index first = strata.sample_index(i, random.uniform()) * kRunLength;
      add_run(reader, first, std::min(kRunLength, image.pixels() - first));
      if (i % kRunCount == 0) poll_interrupt();
    }
    return strata.size() == total;
  }

  std::pair<double, double> get_range(std::size_t c, bool trim) const {
    const Index rank = trim ? std::min(kMaxOutliers, size / kPixelsPerOutlier) : 0;
    return {-negated_minima[c].values[rank], maxima[c].values[rank]};
  }

  bool has_variation(std::size_t c) const {
    const auto [low, high] = get_range(c, true);
    return low < high;
  }
};

RangeSample sample_ranges(const std::vector<ImageView>& images) {
  for (Index run_count = divide_up(kRunCount, static_cast<Index>(images.size()));;
       run_count *= 16) {
    RangeSample sample(images.front().channels);
    bool is_sufficient = true;
    for (const ImageView& image : images) is_sufficient &= sample.add_image(image, run_count);
    for (std::size_t c = 0; c < sample.maxima.size(); ++c)
      is_sufficient |= sample.size >= kMinSampleSize && sample.has_variation(c);
    if (is_sufficient) return sample;
  }
}

double compute_gain(double low, double high) {
  const double gain = 0.5 / (high / 2 - low / 2);  // The unhalved difference may overflow.
  if (std::isfinite(gain)) return gain;
  return std::isfinite(1 / high) ? 1 / std::abs(high) : 1.0;
}

/// NaN becomes `low`.
SPECTRALCUT_KERNEL float clamp(float value, float low, float high) {
  return simd_min(simd_max(value, low), high);
}

/// Rounds to 4096ths of the robust range. No 8-bit value lies near a tie, so the same image gives
/// the same bits whether it is stored as bytes, times 257, or as floats.
SPECTRALCUT_KERNEL float quantize(float value) {
  constexpr float kRounder = 0x1.8p11F;
  return (value + kRounder) - kRounder;
}

/// Outliers are clamped at one range outside the robust range.
SPECTRALCUT_KERNEL void stretch_contrast(float* values, Index count) {
  for (Index i = 0; i < count; ++i)
    values[i] = kFullScale * quantize(clamp(values[i], -1.0F, 2.0F));
}

/// `low` must not be negative. Non-negative floats are ordered like their bits, and an integer
/// maximum compiles to one instruction, whereas a float maximum needs a blend.
SPECTRALCUT_KERNEL float clamp_below(float value, float low) {
  return bit_cast<float>(simd_max(bit_cast<std::int32_t>(value), bit_cast<std::int32_t>(low)));
}

SPECTRALCUT_KERNEL float clamp_above(float value, float high) {
  return bit_cast<float>(simd_min(bit_cast<std::int32_t>(value), bit_cast<std::int32_t>(high)));
}

/// The sRGB curve on [0, 1.25], fitted to within half a unit of lightness.
SPECTRALCUT_KERNEL float linearize_srgb(float value) {
  const float x = quantize(clamp_above(clamp_below(value, 0.0F), 1.25F));
  return x * (0.04508F + x * (0.495855F + x * (0.606649F - x * 0.145695F)));
}

/// Lab's cube root, with its linear toe. Two Newton steps refine a guess of t^(-1/3).
SPECTRALCUT_KERNEL float apply_lab_curve(float t) {
  constexpr float kToe = 0.008856F;
  const float x = clamp_below(t, kToe);
  const float third_of_bits = static_cast<float>(bit_cast<std::int32_t>(x)) * (1.0F / 3);
  auto root = bit_cast<float>(0x54a21d2a - static_cast<std::int32_t>(third_of_bits));
  const float third = x * (1.0F / 3);
  root *= 4.0F / 3 - (third * root) * (root * root);
  root *= 4.0F / 3 - (third * root) * (root * root);
  return x * root * root + 7.787F * (t - x);
}

/// In place. The rows of the D65 matrix sum to 1 and are applied to differences from green, so
/// that gray has exactly zero chroma. A single loop would stall on its long dependency chain.
SPECTRALCUT_KERNEL void rgb_to_lab(float* SPECTRALCUT_RESTRICT first,
                                   float* SPECTRALCUT_RESTRICT second,
                                   float* SPECTRALCUT_RESTRICT third, Index count) {
  for (Index i = 0; i < count; ++i) {
    const float green = linearize_srgb(second[i]);
    const float red = linearize_srgb(first[i]) - green;
    const float blue = linearize_srgb(third[i]) - green;
    first[i] = green + 0.433953F * red + 0.189828F * blue;
    second[i] = green + 0.212671F * red + 0.072169F * blue;
    third[i] = green + 0.017758F * red + 0.872766F * blue;
  }
  for (Index i = 0; i < count; ++i) {
    const float x = apply_lab_curve(first[i]);
    const float y = apply_lab_curve(second[i]);
    const float z = apply_lab_curve(third[i]);
    first[i] = 116.0F * y - 16.0F;
    second[i] = 500.0F * (x - y);
    third[i] = 200.0F * (y - z);
  }
}

SPECTRALCUT_KERNEL void clear_invalid(const std::uint8_t* SPECTRALCUT_RESTRICT valid, Index count,
                                      float* SPECTRALCUT_RESTRICT values) {
  for (Index i = 0; i < count; ++i) {
    const float value = values[i];
    values[i] = valid[i] ? value : 0.0F;
  }
}

}  // namespace

AppearanceScale estimate_appearance_scale(const std::vector<ImageView>& images) {
  const RangeSample sample = sample_ranges(images);
  if (sample.size == 0) fail_no_valid_pixel();
  AppearanceScale scale{images.front().rgb, {}, {}};
  double black = 0.0;
  double white = 0.0;
  for (std::size_t c = 0; c < sample.maxima.size(); ++c) {
    // If the trimmed values are constant, the extremes are the image's content.
    const auto [low, high] = sample.get_range(c, sample.has_variation(c));
    scale.offset.push_back(low);
    scale.gain.push_back(compute_gain(low, high));
    black = std::min(black, low);
    white = std::max(white, high);
  }
  if (scale.rgb) {
    scale.offset.assign(3, black);
    scale.gain.assign(3, compute_gain(black, white));
  }
  return scale;
}

AppearanceReader::AppearanceReader(const ImageView& image, AppearanceScale scale)
    : pixels_(image), scale_(std::move(scale)) {}

const std::uint8_t* AppearanceReader::read(Index first, Index count, float* planes, Index stride,
                                           std::uint8_t* valid_buffer) const {
  for (int c = 0; c < channels(); ++c) {
    pixels_.read_floats(first, count, c, scale_.offset[c], scale_.gain[c], planes + c * stride);
    if (!scale_.rgb) dispatch<stretch_contrast>(planes + c * stride, count);
  }
  if (scale_.rgb) dispatch<rgb_to_lab>(planes, planes + stride, planes + 2 * stride, count);
  const std::uint8_t* valid = pixels_.read_validity(first, count, valid_buffer);
  for (int c = 0; valid && c < channels(); ++c) {
    dispatch<clear_invalid>(valid, count, planes + c * stride);
  }
  return valid;
}

}  // namespace spectralcut
