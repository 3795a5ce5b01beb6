#include "engines/objects/detection/tile.hpp"

#include <cmath>
#include <cstring>

#include "filters/derivatives.hpp"
#include "filters/gaussian.hpp"
#include "filters/morphology.hpp"
#include "labels/runs.hpp"

namespace spectralcut::engines::objects {
namespace {

// Lengths in pixels of the level. A change to any of them needs a refit of the model.
constexpr double kLocalSigma = 1.8;
constexpr double kWideSigma = 3.6;
constexpr double kExtremumRadius = 4;
constexpr double kActiveRadius = 7;
/// `floor` is the minimum of the local minima within this radius.
constexpr Index kFloorRadius = 8;
/// The range of smoothed white noise within kExtremumRadius, in deviations of the unsmoothed noise.
constexpr float kNoiseRange = 2.4F;
/// No object has less contrast than this fraction of its level's range.
constexpr float kMinRangeFraction = 0.04F;
/// A pixel is background unless it exceeds `floor` by these fractions of `min_contrast` and of the
/// local range.
constexpr float kBackgroundContrast = 0.67F;
constexpr float kBackgroundRange = 0.1F;
/// Boundary terms are computed for this many pixels at once.
constexpr Index kChunkSize = 16;
constexpr float kNaN = std::numeric_limits<float>::quiet_NaN();

enum Response { kLocal, kWide, kSlope, kMinimum, kMaximum, kResponseCount };

Index3 round_to_pixels(double length, const Tile& tile) {
  const Spacing pixels = convert_to_pixels(length, tile.level->spacing);
  const Index3 radius{tile.axis_count == 3 ? std::lround(pixels[0]) : 0, std::lround(pixels[1]),
                      std::lround(pixels[2])};
  return limit_radius(radius, tile.fine.shape());
}

/// Returns whether there is a seed.
SPECTRALCUT_KERNEL bool mark_seeds(const float* intensity, const float* minimum, Index count,
                                   float min_contrast, std::uint8_t* is_seed) {
  std::uint8_t has_seed = 0;
#pragma omp simd reduction(| : has_seed)
  for (Index i = 0; i < count; ++i) {
    is_seed[i] &= static_cast<std::uint8_t>(intensity[i] - minimum[i] > min_contrast);
    has_seed |= is_seed[i];
  }
  return has_seed != 0;
}

/// Clears `is_active` for the background. `responses` lie `count` apart.
SPECTRALCUT_KERNEL void mask_background(const float* fine, const float* floor,
                                        const float* responses, Index count, float median,
                                        float min_height, std::uint8_t* is_active, float* intensity,
                                        float* blob_response) {
#pragma omp simd
  for (Index i = 0; i < count; ++i) {
    const float range = responses[kMaximum * count + i] - floor[i];
    const bool is_raised = fine[i] - floor[i] > simd_max(min_height, kBackgroundRange * range);
    const std::uint8_t active = is_active[i] & static_cast<std::uint8_t>(is_raised);
    const float offset = active ? 0 : kNaN;
    is_active[i] = active;
    intensity[i] = fine[i] - median + offset;
    blob_response[i] = responses[kLocal * count + i] - responses[kWide * count + i] + offset;
  }
}

/// Fills the chunks that hold one of `pixels` or a neighbor of one. `responses` lie `size` apart.
SPECTRALCUT_KERNEL void compute_boundary_terms(const float* fine, const float* responses,
                                               Index size, const std::uint8_t* is_needed,
                                               float median, BoundaryTerms* boundary_terms) {
  const auto fill = [&](Index i) SPECTRALCUT_KERNEL_LAMBDA {
    const float value = fine[i] - median;
    const float gradient = responses[kSlope * size + i];
    float* terms = boundary_terms[i].values;
    terms[kFaceCount] = 1;
    terms[kEdgeGradient] = gradient;
    terms[kEdgeGradientSquared] = gradient * gradient;
    terms[kEdgeIntensity] = value;
    terms[kEdgeIntensitySquared] = value * value;
    terms[kEdgeMinimum] = responses[kMinimum * size + i] - median;
    terms[kEdgeMaximum] = responses[kMaximum * size + i] - median;
    terms[kEdgeRidge] = fine[i] - responses[kLocal * size + i];
  };
  for (Index chunk = 0; chunk < size / kChunkSize; ++chunk) {
    if (!is_needed[chunk]) continue;
    SPECTRALCUT_LANES(kChunkSize)
    for (Index i = 0; i < kChunkSize; ++i) fill(chunk * kChunkSize + i);
  }
  for (Index i = size - size % kChunkSize; i < size; ++i) fill(i);
}

template <int kNeighborCount>
SPECTRALCUT_KERNEL void compute_terms(const Tile& tile, const float* raw, const float* local,
                                      const float* wide, PixelTerms* SPECTRALCUT_RESTRICT terms) {
  const std::array<Index, 6> offsets = get_neighbor_offsets(tile.fine.shape());
  const BoundaryTerms* boundary_terms = tile.boundary_terms.data();
  const float* intensity = tile.intensity.data();
  const float median = tile.statistics.median;
  static constexpr float kWeights[2] = {0.5F, -0.5F};
  for (const Index i : tile.pixels) {
    const float value = intensity[i];
    const float* own = boundary_terms[i].values;
    float sums[kBoundaryTermCount]{};
    float flux = 0;
    float coarse_flux = 0;
    float border_count = 0;
    SPECTRALCUT_UNROLL(6)
    for (int n = 0; n < kNeighborCount; ++n) {
      const Index j = i + offsets[n];
      const float* other = boundary_terms[j].values;
      const float drop = value - other[kEdgeIntensity];
      if (std::isnan(drop)) {
        ++border_count;
        continue;
      }
      const float weight = kWeights[n % 2 == 0 ? value < intensity[j] : value <= intensity[j]];
      SPECTRALCUT_LANES(kBoundaryTermCount)
      for (int k = 0; k < kBoundaryTermCount; ++k) sums[k] += weight * (own[k] + other[k]);
      flux += drop;
      coarse_flux += local[i] - local[j];
    }
    float* output = (terms++)->values;
    SPECTRALCUT_LANES(kBoundaryTermCount)
    for (int k = 0; k < kBoundaryTermCount; ++k) output[k] = sums[k];
    output[kIntensity] = value;
    output[kIntensitySquared] = own[kEdgeIntensitySquared];
    output[kGradient] = own[kEdgeGradient];
    output[kRoughness] = std::abs(raw[i] - median - value);
    output[kFlux] = flux;
    output[kCoarseFlux] = coarse_flux;
    output[kWideMean] = wide[i] - median;
    output[kBorderFaceCount] = border_count;
  }
}

/// Sets the pixels of `values` around `box` to NaN.
void invalidate_border(const Box& box, ArrayView<float> values) {
  float* next = values.begin();
  for_each_row(box, [&](const Index3& position) {
    std::fill(next, values.at(position), kNaN);
    next = values.at(position) + box.shape[2];
  });
  std::fill(next, values.end(), kNaN);
}

}  // namespace

bool Tile::find_seeds(const Box& box, ArrayView<const std::uint8_t> is_settled) {
  is_active_.resize(fine.box());
  std::fill(is_active_.begin(), is_active_.end(), is_settled.empty());
  if (!is_settled.empty()) {
    for_each_row(box, [&, width = box.shape[2]](const Index3& position) {
      std::transform(is_settled.at(position), is_settled.at(position) + width,
                     is_active_.at(position), [](std::uint8_t flag) { return flag ^ 1; });
    });
  }
  return dispatch<mark_seeds>(fine.data(), filtered_.data(kMinimum), fine.size(), min_contrast,
                              is_active_.data());
}

/// Also marks in `byte_scratch_` the chunks whose boundary terms are needed.
void Tile::list_active_pixels() {
  const Box box{{}, fine.shape()};
  Runs runs;
  for (Index row = 0; row < box.rows(); ++row)
    runs.append_mask_row(is_active_.row(row), static_cast<std::int32_t>(box.shape[2]));
  Index count = 0;
  for (std::int32_t i = 0; i < runs.size(); ++i) count += runs[i].length();
  pixels.resize(make_box_2d(1, count));
  positions.resize(pixels.box());
  terms.resize(pixels.box());
  byte_scratch_.resize(make_box_2d(1, fine.size() / kChunkSize + 1));
  std::fill(byte_scratch_.begin(), byte_scratch_.end(), 0);

  std::int32_t* next_pixel = pixels.data();
  PixelPosition* next_position = positions.data();
  std::uint8_t* is_needed = byte_scratch_.data();
  const std::array<Index, 6> offsets = get_neighbor_offsets(box.shape);
  const int neighbor_count = 2 * axis_count;
  for (Index row = 0; row < box.rows(); ++row) {
    const Index3 start = box.row_start(row);
    const auto first = static_cast<std::int32_t>(row * box.shape[2]);
    std::for_each(runs.row(row), runs.row(row + 1), [&](const Run run) {
      for (std::int32_t x = run.first; x < run.end; ++x) {
        *next_pixel++ = first + x;
        *next_position++ = {static_cast<float>(start[0]), static_cast<float>(start[1]),
                            static_cast<float>(x)};
      }
      for (Index x = run.first; x < run.end + kChunkSize - 1; x += kChunkSize) {
        const Index pixel = first + std::min<Index>(x, run.end - 1);
        for (int n = 0; n < neighbor_count; ++n)
          is_needed[static_cast<std::size_t>(pixel + offsets[n]) / kChunkSize] = 1;
      }
    });
  }
}

bool Tile::compute(const Pyramid& pyramid, int level_index, const Box& box,
                   const Projection& projection, const LevelStatistics& level_statistics,
                   float required_contrast, ArrayView<const std::uint8_t> is_settled) {
  level = &pyramid.levels()[level_index];
  axis_count = pyramid.geometry().axis_count;
  statistics = level_statistics;
  min_contrast = std::max(
      {required_contrast, kNoiseRange * statistics.noise, kMinRangeFraction * statistics.range});
  const Box padded = box.expanded({axis_count == 3, 1, 1});
  for (Array<float>* array : {&raw_, &fine, &floor, &intensity, &blob_response})
    array->resize(padded);
  filtered_.resize(padded, kResponseCount);

  pyramid.read(level_index, box, projection, scratch_);
  copy_with_border(scratch_, raw_);
  smooth_gaussian(raw_, convert_to_pixels(kFineSigma, level->spacing), fine);
  invalidate_border(box, fine);
  const Index3 radius = round_to_pixels(kExtremumRadius, *this);
  apply_morphology(fine, radius, {MorphologyStep::erosion}, filtered_.channel(kMinimum), scratch_);
  if (!find_seeds(box, is_settled)) return false;

  apply_morphology(is_active_, round_to_pixels(kActiveRadius, *this), {MorphologyStep::dilation},
                   is_active_, byte_scratch_);
  apply_morphology(filtered_.channel(kMinimum),
                   limit_radius({0, kFloorRadius, kFloorRadius}, padded.shape),
                   {MorphologyStep::erosion}, floor, scratch_);
  apply_morphology(fine, radius, {MorphologyStep::dilation}, filtered_.channel(kMaximum), scratch_);
  compute_gradient_magnitude(fine, level->spacing, filtered_.channel(kSlope));
  smooth_gaussian(raw_, convert_to_pixels(kLocalSigma, level->spacing), filtered_.channel(kLocal));
  smooth_gaussian(raw_, convert_to_pixels(kWideSigma, level->spacing), filtered_.channel(kWide));
  dispatch<mask_background>(fine.data(), floor.data(), filtered_.data(), fine.size(),
                            statistics.median, kBackgroundContrast * min_contrast,
                            is_active_.data(), intensity.data(), blob_response.data());

  list_active_pixels();
  boundary_terms.resize(padded);
  dispatch<compute_boundary_terms>(fine.data(), filtered_.data(), fine.size(), byte_scratch_.data(),
                                   statistics.median, boundary_terms.data());
  const auto run = [&](auto neighbor_count) {
    dispatch<compute_terms<neighbor_count>>(*this, raw_.data(), filtered_.data(kLocal),
                                            filtered_.data(kWide), terms.data());
  };
  axis_count == 3 ? run(std::integral_constant<int, 6>()) : run(std::integral_constant<int, 4>());
  return !pixels.empty();
}

}  // namespace spectralcut::engines::objects
