#include "spectralcut/stains.hpp"

#include <algorithm>
#include <cmath>
#include <functional>
#include <limits>

#include "core/errors.hpp"
#include "core/parallel.hpp"
#include "core/vector_math.hpp"
#include "image/pixel_reader.hpp"
#include "linalg/eigensolver.hpp"

namespace spectralcut {
namespace {

constexpr Index kRun = PixelReader::kRun;
constexpr Index kPixelsPerTask = 16 * kRun;
constexpr float kLog10E = 0.4342944819F;
/// Below this determinant of unit vectors, unmixing amplifies noise more than a hundredfold.
constexpr double kMinDeterminant = 0.01;

constexpr Index kSampleRuns = 1 << 12;
constexpr Index kSampleRunLength = 16;
constexpr Index kSampleRunsPerTask = 1 << 8;
/// The direction of a fainter pixel is mostly noise and the tint of the glass.
constexpr double kMinDensity = 0.2;
constexpr std::size_t kMinStainedPixels = 32;
/// The fraction of pixels beyond each stain's direction, as in Macenko et al.
constexpr double kTailFraction = 0.01;
/// The cosine of 10 degrees. Noise spreads a single stain over a smaller angle.
constexpr double kMaxStainCosine = 0.985;

double dot(const StainVector& a, const StainVector& b) {
  return a[0] * b[0] + a[1] * b[1] + a[2] * b[2];
}

StainVector cross(const StainVector& a, const StainVector& b) {
  return {a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0]};
}

StainVector normalize(const StainVector& vector) {
  const double length = std::sqrt(dot(vector, vector));
  return {vector[0] / length, vector[1] / length, vector[2] / length};
}

/// Replaces transmittances by optical densities, and returns how many exceed 2.
SPECTRALCUT_KERNEL int convert_to_density(float* values, Index count, float min_transmittance) {
  int overflow_count = 0;
  for (Index i = 0; i < count; ++i) {
    overflow_count += values[i] > 2.0F ? 1 : 0;
    values[i] = -kLog10E * fast_log(simd_max(values[i], min_transmittance));
  }
  return overflow_count;
}

/// The optical densities of a run of pixels, by color.
struct DensityRun {
  float colors[3][kRun];
  std::uint8_t validity_buffer[kRun];
  const std::uint8_t* validity;  ///< Null if all pixels are valid.
};

class DensityReader {
 public:
  DensityReader(const ImageView& rgb, const StainOptions& options)
      : reader_(rgb),
        white_(options.white.value_or(is_float(rgb.type)              ? 1
                                      : rgb.type == PixelType::uint16 ? 65535
                                                                      : 255)),
        // Black has no finite density, so it counts as half an intensity step.
        min_transmittance_(static_cast<float>(0.5 / (is_float(rgb.type) ? 255 : white_))) {
    if (!rgb.rgb)
      fail("stains need an RGB image, got ", rgb.channels, " channel(s) of another kind");
    if (!(white_ > 0 && std::isfinite(white_))) fail("white must be positive, got ", white_);
  }

  void read(Index first, Index count, DensityRun& run) const {
    run.validity = reader_.read_validity(first, count, run.validity_buffer);
    for (int color = 0; color < 3; ++color) {
      float* values = run.colors[color];
      reader_.read_floats(first, count, color, 0, 1 / white_, values);
      for (Index i = 0; run.validity && i < count; ++i) values[i] = run.validity[i] ? values[i] : 1;
      if (dispatch<convert_to_density>(values, count, min_transmittance_) > 0) {
        fail("stains of a ", name_of(reader_.image().type),
             " image need values up to white=", white_,
             ", and it has far larger ones: rescale it, or pass white= to separate_stains");
      }
    }
  }

  /// A density from which a color may be clipped to black, so that its hue is wrong.
  float get_clipping_density() const { return -kLog10E * fast_log(1.5F * min_transmittance_); }

 private:
  PixelReader reader_;
  double white_;
  float min_transmittance_;
};

using Weights = std::array<float, 3>;

/// Returns the rows of the inverse of `stains`, which two stains complete with their normal.
std::vector<Weights> compute_unmixing_weights(const std::vector<StainVector>& stains) {
  if (stains.size() != 2 && stains.size() != 3) {
    fail("stains must have 2 or 3 vectors, got ", stains.size());
  }
  std::array<StainVector, 3> basis{normalize(stains[0]), normalize(stains[1]), {}};
  basis[2] = normalize(stains.size() == 3 ? stains[2] : cross(basis[0], basis[1]));
  const double determinant = dot(basis[0], cross(basis[1], basis[2]));
  if (!(std::abs(determinant) >= kMinDeterminant)) {
    fail("stains must be finite, nonzero and linearly independent vectors");
  }
  std::vector<Weights> weights(stains.size());
  for (std::size_t stain = 0; stain < weights.size(); ++stain) {
    const StainVector row = cross(basis[(stain + 1) % 3], basis[(stain + 2) % 3]);
    for (int color = 0; color < 3; ++color) {
      weights[stain][color] = static_cast<float>(row[color] / determinant);
    }
  }
  return weights;
}

template <int StainCount>
SPECTRALCUT_KERNEL void unmix(const DensityRun& run, Index count, const Weights* rows, float* out) {
  Weights weights[StainCount];  // a local copy cannot alias `out`
  std::copy_n(rows, StainCount, weights);
  for (Index i = 0; i < count; ++i) {
    for (int stain = 0; stain < StainCount; ++stain) {
      const Weights& row = weights[stain];
      const float density =
          row[0] * run.colors[0][i] + row[1] * run.colors[1][i] + row[2] * run.colors[2][i];
      out[i * StainCount + stain] = simd_max(density, 0.0F);
    }
  }
}

/// The densities of sampled pixels, in one list for each task.
using StainSamples = Vector<Vector<StainVector>>;

/// Returns the stained pixels among evenly spaced short runs.
StainSamples sample_stained_pixels(const ImageView& rgb, const StainOptions& options) {
  const DensityReader reader(rgb, options);
  const Index pixel_count = rgb.pixels();
  // An odd stride does not align with the rows of most images.
  const Index stride =
      kSampleRunLength * (divide_up(pixel_count, kSampleRuns * kSampleRunLength) | 1);
  const Index task_pixels = kSampleRunsPerTask * stride;
  const double clipping_density = reader.get_clipping_density();
  StainSamples samples(divide_up(pixel_count, task_pixels));
  parallel_chunks(pixel_count, task_pixels, options.threads, [&](Index start, Index size, int) {
    Vector<StainVector> stained;
    stained.reserve(kSampleRunsPerTask * kSampleRunLength);
    DensityRun run;
    for (Index first = start; first < start + size; first += stride) {
      const Index count = std::min(kSampleRunLength, pixel_count - first);
      reader.read(first, count, run);  // invalid pixels are white
      for (Index i = 0; i < count; ++i) {
        const StainVector density{run.colors[0][i], run.colors[1][i], run.colors[2][i]};
        const bool is_clipped =
            *std::max_element(density.begin(), density.end()) > clipping_density;
        const bool is_stained = dot(density, density) > kMinDensity * kMinDensity;
        if (is_stained && !is_clipped) stained.push_back(density);
      }
    }
    samples[start / task_pixels] = std::move(stained);
  });
  return samples;
}

/// Keeps the `count` lowest of `values`, of which the highest comes last, if there are as many.
void keep_lowest(Vector<double>& values, std::size_t count) {
  if (values.size() < count) return;
  std::nth_element(values.begin(), values.begin() + static_cast<Index>(count) - 1, values.end());
  values.resize(count);
}

/// Returns the directions at both ends of `samples` within their principal plane through zero.
std::array<StainVector, 2> find_extreme_directions(const StainSamples& samples, std::size_t count,
                                                   int threads) {
  Vector<std::array<double, 9>> list_sums(samples.size());
  parallel_for(static_cast<Index>(samples.size()), threads, [&](Index list, int) {
    std::array<double, 9> sums{};
    for (const StainVector& sample : samples[list]) {
      for (int i = 0; i < 9; ++i) sums[i] += sample[i / 3] * sample[i % 3];
    }
    list_sums[list] = sums;
  });
  linalg::Matrix moments(3, 3);
  for (const auto& sums : list_sums)
    std::transform(sums.begin(), sums.end(), moments.data(), moments.data(), std::plus());
  const linalg::Matrix axes = linalg::compute_dense_eigenpairs(moments, 2).vectors;
  const double sign = axes(0, 0) + axes(1, 0) + axes(2, 0) < 0 ? -1 : 1;
  const StainVector major{sign * axes(0, 0), sign * axes(1, 0), sign * axes(2, 0)};
  const StainVector minor{axes(0, 1), axes(1, 1), axes(2, 1)};
  // The tangent orders directions as the angle does, and is the same on every platform.
  const auto rank = static_cast<std::size_t>(kTailFraction * static_cast<double>(count));
  // Each list contributes its lowest tangents to one tail, and its lowest negated ones to the
  // other.
  Vector<Vector<double>> tails(2 * samples.size());
  parallel_for(static_cast<Index>(tails.size()), threads, [&](Index task, int) {
    const Vector<StainVector>& list = samples[task / 2];
    const double end_sign = task % 2 == 0 ? 1 : -1;
    Vector<double> tangents(list.size());
    std::transform(list.begin(), list.end(), tangents.begin(), [&](const StainVector& x) {
      return end_sign * dot(x, minor) / std::max(dot(x, major), kMinDensity / 16);
    });
    keep_lowest(tangents, rank + 1);
    tails[task] = std::move(tangents);
  });
  std::array<StainVector, 2> directions{};
  parallel_for(2, threads, [&](Index end, int) {
    Vector<double> tail;
    for (std::size_t i = end; i < tails.size(); i += 2)
      tail.insert(tail.end(), tails[i].begin(), tails[i].end());
    keep_lowest(tail, rank + 1);
    const double tangent = (end == 0 ? 1 : -1) * tail.back();
    directions[end] = normalize({major[0] + tangent * minor[0], major[1] + tangent * minor[1],
                                 major[2] + tangent * minor[2]});
  });
  return directions;
}

/// Returns the index of DAB for a brown stain, which absorbs more blue than green, and else that of
/// eosin. The nearest standard vector would be wrong: scanned eosin is often nearer to DAB's.
int match_second_stain(const StainVector& stain) { return stain[2] > stain[1] ? 2 : 1; }

}  // namespace

void separate_stains(const ImageView& rgb, const std::vector<StainVector>& stains, float* out,
                     const StainOptions& options, std::optional<int> only) {
  std::vector<Weights> weights = compute_unmixing_weights(stains);
  if (only) {
    require_between("only", *only, 0, static_cast<int>(weights.size()) - 1);
    weights = {weights[*only]};
  }
  const DensityReader reader(rgb, options);
  const auto stain_count = static_cast<Index>(weights.size());
  parallel_chunks(rgb.pixels(), kPixelsPerTask, options.threads, [&](Index start, Index size, int) {
    DensityRun run;
    for (Index first = start; first < start + size; first += kRun) {
      const Index count = std::min(kRun, start + size - first);
      float* densities = out + first * stain_count;
      reader.read(first, count, run);
      if (stain_count == 1) dispatch<unmix<1>>(run, count, weights.data(), densities);
      if (stain_count == 2) dispatch<unmix<2>>(run, count, weights.data(), densities);
      if (stain_count == 3) dispatch<unmix<3>>(run, count, weights.data(), densities);
      for (Index i = 0; run.validity && i < count; ++i) {
        if (run.validity[i]) continue;
        std::fill_n(densities + i * stain_count, stain_count,
                    std::numeric_limits<float>::quiet_NaN());
      }
    }
  });
}

StainEstimate estimate_stains(const ImageView& rgb, const StainOptions& options) {
  const StainSamples samples = sample_stained_pixels(rgb, options);
  std::size_t count = 0;
  for (const Vector<StainVector>& list : samples) count += list.size();
  int second_stain = 1;
  if (count >= kMinStainedPixels) {
    auto [hematoxylin, second] = find_extreme_directions(samples, count, options.threads);
    if (hematoxylin[0] < second[0]) std::swap(hematoxylin, second);  // it absorbs the most red
    second_stain = match_second_stain(second);
    if (dot(hematoxylin, second) < kMaxStainCosine) return {{hematoxylin, second}, second_stain};
  }
  return {{normalize(kStandardStains[0]), normalize(kStandardStains[second_stain])}, second_stain};
}

}  // namespace spectralcut
