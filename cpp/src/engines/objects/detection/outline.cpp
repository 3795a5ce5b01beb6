#include "engines/objects/detection/outline.hpp"

#include <cmath>

#include "core/vector_math.hpp"
#include "filters/gaussian.hpp"
#include "filters/resample.hpp"
#include "image/tiles.hpp"
#include "labels/holes.hpp"

namespace spectralcut::engines::objects {
namespace {

// A pixel belongs to the object if the interpolated prior and its intensity's vote add up to more
// than 0. The prior is 1 within the coarse mask and -1 around it.
/// The prior of a neighboring object. Against a full vote, it puts the boundary halfway.
constexpr float kNeighborPrior = -2.9F;
/// The prior of a pixel of the coarse mask that is below the threshold.
constexpr float kDimPrior = 0;
/// Less than 1, so that the vote decides only near the coarse outline.
constexpr float kMaxVote = 0.95F;
/// A coarse level hardly tells thresholds apart, so they are held within this fraction of the
/// height from half of it, where a blurred edge lies.
constexpr float kThresholdTolerance = 0.07F;
constexpr double kPriorSigma = 0.6;
/// A hole shows the background if its mean exceeds that by less than this fraction of the height.
constexpr float kMaxHoleLevel = 0.3F;
/// It must also have this fraction of the object's pixels, which a nucleolus rarely has.
constexpr float kMinHoleFraction = 0.03F;

SPECTRALCUT_KERNEL void vote(const float* prior, const float* intensity, Index count,
                             float threshold, float gain, std::uint8_t* mask) {
#pragma omp simd
  for (Index i = 0; i < count; ++i) {
    const float strength =
        simd_max(-kMaxVote, simd_min(kMaxVote, gain * (intensity[i] - threshold)));
    mask[i] = prior[i] + strength > 0;
  }
}

/// The mean of the candidate's `values` above half its height, which a dim rim does not lower.
float measure_plateau(const Candidates& candidates, const Candidate& candidate,
                      const Array<float>& values) {
  const float min_value = candidate.background + candidate.height / 2;
  float sum = candidate.background + candidate.height;
  float count = 1;
  candidates.for_each_run(candidate, [&](const Index3& position, Index length) {
    const float* run = values.at(position);
    for (Index x = 0; x < length; ++x) {
      sum += run[x] > min_value ? run[x] : 0;
      count += run[x] > min_value ? 1 : 0;
    }
  });
  return sum / count;
}

/// Adds the holes of `runs` to them, unless `shows_background(mean, pixel_count)`.
Runs close_holes(const Runs& runs, const Array<float>& intensity, const GridGeometry& geometry,
                 FunctionRef<bool(float, double)> shows_background) {
  const Runs filled = Holes(runs, geometry, 1).fill();
  Runs gaps;
  for (Index row = 0; row < runs.rows(); ++row) {
    const Run* span = filled.row(row);
    for (const Run* run = runs.row(row); run + 1 < runs.row(row + 1); ++run) {
      while (span->end < run->end) ++span;
      if (span->end > run->end) gaps.add({run->end, run[1].first, 0});
    }
    gaps.end_row();
  }
  if (gaps.size() == 0) return runs;
  const Blobs holes(std::move(gaps), geometry, 1, Connectivity::faces);
  Vector<double> sums(holes.count);
  holes.runs.for_each([&](Index row, std::int32_t i) {
    const Run& run = holes.runs[i];
    for (Index x = run.first; x < run.end; ++x) sums[run.label] += intensity.row(row)[x];
  });
  return Holes(runs, geometry, 1).fill([&](double pixel_count, Index row, std::int32_t x) {
    const double mean = sums[holes.find_label(row, x)] / pixel_count;
    return shows_background(static_cast<float>(mean), pixel_count);
  });
}

}  // namespace

Vector<RowRun> OutlineTracer::trace(const Pyramid& pyramid, const Hypothesis& hypothesis,
                                    const Candidate& candidate, std::optional<bool> fill_holes) {
  const PyramidLevel& level = pyramid.levels()[candidate.level];
  const Box& image_box = pyramid.levels()[0].box;
  const Box coarse_box = candidate.box.expanded({2, 2, 2}).intersected(level.box);
  pyramid.read(candidate.level, coarse_box, hypothesis.projection, coarse_prior_);
  const float height =
      measure_plateau(hypothesis.candidates, candidate, coarse_prior_) - candidate.background;
  const float middle = candidate.background + height / 2;
  const float tolerance = kThresholdTolerance * std::abs(height);
  const float threshold = std::clamp(candidate.threshold, middle - tolerance, middle + tolerance);
  // The mask was thresholded after smoothing, so its own rim and corners may lie outside it and be
  // brighter. A neighbor is above the threshold when smoothed, too.
  const float neighbor_level = std::max(candidate.threshold + height / 4, middle);
  smooth_prior_.resize(coarse_box);
  smooth_gaussian(coarse_prior_, convert_to_pixels(kFineSigma, level.spacing), smooth_prior_);
  std::transform(coarse_prior_.begin(), coarse_prior_.end(), smooth_prior_.begin(),
                 smooth_prior_.begin(), [&](float value, float smoothed) {
                   const bool is_neighbor =
                       value > neighbor_level && smoothed > candidate.threshold;
                   return is_neighbor ? kNeighborPrior : -1;
                 });
  hypothesis.candidates.for_each_run(candidate, [&](const Index3& position, Index length) {
    const float* values = coarse_prior_.at(position);
    std::transform(values, values + length, smooth_prior_.at(position),
                   [threshold](float value) { return value < threshold ? kDimPrior : 1; });
  });
  std::swap(coarse_prior_, smooth_prior_);
  smooth_gaussian(coarse_prior_, convert_to_pixels(kPriorSigma, level.spacing), smooth_prior_);

  const Box box = candidate.box.expanded({1, 1, 1}).upscaled(level.factor).intersected(image_box);
  prior_.resize(box);
  upsample_linear(smooth_prior_, level.factor, prior_);
  pyramid.read(0, box, hypothesis.projection, intensity_);
  const float gain =
      1 / (0.05F * candidate.height + 2 * hypothesis.noise + candidate.deviation / 4);
  mask_.resize(box);
  dispatch<vote>(prior_.data(), intensity_.data(), mask_.size(), threshold, gain, mask_.data());
  Runs runs;
  runs.reserve(2 * box.rows());
  bool has_gaps = false;
  for (Index row = 0; row < box.rows(); ++row) {
    runs.append_mask_row(mask_.row(row), static_cast<std::int32_t>(box.shape[2]));
    has_gaps |= runs.row_start(row + 1) - runs.row_start(row) > 1;
  }
  if (has_gaps && fill_holes != false) {
    const GridGeometry geometry{box.shape, pyramid.geometry().spacing,
                                pyramid.geometry().axis_count};
    runs = close_holes(runs, intensity_, geometry, [&](float mean, double pixel_count) {
      return !fill_holes && pixel_count > kMinHoleFraction * candidate.pixel_count &&
             mean < candidate.background + kMaxHoleLevel * candidate.height;
    });
  }

  Vector<RowRun> result;
  result.reserve(runs.size());
  runs.for_each(
      [&](Index row, std::int32_t i) { result.push_back({row, runs[i].first, runs[i].end, 0}); });
  move_runs(box, image_box.shape, result);
  return result;
}

}  // namespace spectralcut::engines::objects
