#include "engines/objects/mask/neck_splitter.hpp"

#include <cmath>

#include "core/dispatch.hpp"
#include "core/vector_math.hpp"
#include "filters/bands.hpp"
#include "filters/gaussian.hpp"
#include "labels/label_reducer.hpp"
#include "labels/second_moments.hpp"

namespace spectralcut::engines::objects {
namespace {

/// A thin blob across a large box gets larger blocks, so that time stays linear in its pixels.
constexpr Index kMaxBlocksPerPixel = 32;
constexpr double kBlocksPerRadius = 7;
constexpr Index kBlocksPerTask = 1 << 16;
/// The smoothing of the distances, as a fraction of the radius, and at most in blocks.
constexpr double kSigma = 0.1;
constexpr double kMaxSigmaInBlocks = 2.8;
/// The elevation is the logarithm of the distance in radii plus this, which keeps it finite.
constexpr float kDistanceOffset = 0.1F;
/// A basin with this prominence is an object. Wide objects show lobes of their own, and need more:
/// up to the second value, at a radius of kWideRadius pixels.
constexpr double kMinProminence = 0.1;
constexpr double kMinProminenceOfWide = 0.23;
constexpr double kWideRadius = 40;
/// The residual that two ellipses save over one adds to the prominence with this weight, but at
/// most kMaxShapeGain times the prominence, or a bend would split a fiber.
constexpr double kShapeWeight = 1.5;
constexpr double kMaxShapeGain = 2.5;

SPECTRALCUT_KERNEL void take_roots(const float* coverage, Index size, float* distances) {
#pragma omp simd
  for (Index i = 0; i < size; ++i) {
    const float root = std::sqrt(simd_min(distances[i], 1e12F));
    distances[i] = coverage[i] > 0 ? root : std::numeric_limits<float>::quiet_NaN();
  }
}

SPECTRALCUT_KERNEL void take_logarithms(Index size, float* distances) {
#pragma omp simd
  for (Index i = 0; i < size; ++i) {
    const float elevation = fast_log(simd_max(distances[i], 0.0F) + kDistanceOffset);
    distances[i] = std::isnan(distances[i]) ? distances[i] : elevation;
  }
}

}  // namespace

void NeckSplitter::choose_blocks(const Clump& clump) {
  // Large blocks would give a long, thin blob false necks.
  const bool is_thin = static_cast<double>(clump.shape.pixel_count) >
                       3 * geometry_.count_pixels_in_ball(clump.shape.radius);
  const double radius = is_thin ? std::min(clump.radius, clump.shape.radius) : clump.radius;
  for (double length = radius / kBlocksPerRadius;; length *= 1.5) {
    for (int axis = 0; axis < 3; ++axis) {
      block_shape_[axis] = static_cast<Index>(std::clamp(
          length / geometry_.spacing[axis], 1.0, static_cast<double>(clump.shape.box.shape[axis])));
    }
    const Box blocks = clump.shape.box.downscaled(block_shape_);
    if (count_elements(blocks.shape) <= kMaxBlocksPerPixel * clump.shape.pixel_count)
      return coverage_.resize(blocks.expanded({geometry_.axis_count == 3, 1, 1}));
  }
}

Vector<Clump> NeckSplitter::split_into_bands(const Clump& clump, int threads) const {
  constexpr Index kRunsPerBand = 1 << 13;
  if (threads == 1) return {clump};
  const Index layer_rows =
      geometry_.shape[0] > 1 ? block_shape_[0] * geometry_.shape[1] : block_shape_[1];
  Vector<Clump> bands;
  for (Clump band = clump; band.first_run < clump.end_run; band.first_run = band.end_run) {
    const auto* last =
        band.first_run + std::min<Index>(kRunsPerBand, clump.end_run - band.first_run) - 1;
    band.end_run = std::partition_point(last, clump.end_run, [&](const RunGroups::Member& member) {
      return member.row / layer_rows == last->row / layer_rows;
    });
    bands.push_back(band);
  }
  return bands;
}

template <class Visit>
void NeckSplitter::for_each_block(const Clump& clump, Visit&& visit) const {
  const auto width = static_cast<std::int32_t>(block_shape_[2]);
  const auto height = static_cast<std::int32_t>(geometry_.shape[1]);
  const auto block_depth = static_cast<std::int32_t>(block_shape_[0]);
  const auto block_height = static_cast<std::int32_t>(block_shape_[1]);
  for (const RunGroups::Member* member = clump.first_run; member < clump.end_run; ++member) {
    const Run run = clump.blobs.runs[member->run];
    const Index row_start = coverage_.box().index_of(
        {member->row / height / block_depth, member->row % height / block_height, 0});
    for (std::int32_t x = run.first, column = x / width; x < run.end; ++column) {
      const auto end =
          static_cast<std::int32_t>(std::min<Index>(Index{column + 1} * width, run.end));
      visit(row_start + column, member->run, x, end);
      x = end;
    }
  }
}

/// There is no background beyond the image, since objects continue there.
void NeckSplitter::compute_elevation(double radius, int threads) {
  const Box& blocks = coverage_.box();
  scratch_.resize(blocks);
  elevation_.resize(blocks);
  const auto count_pixels = [&](int axis, Index block) {
    const Index remaining = block < 0 ? 0 : geometry_.shape[axis] - block * block_shape_[axis];
    return static_cast<float>(std::clamp<Index>(remaining, 0, block_shape_[axis]));
  };
  const Index width = blocks.shape[2];
  float* const widths = elevation_.data();
  for (Index x = 0; x < width; ++x) widths[x] = count_pixels(2, blocks.first[2] + x);
  for_each_band(scratch_, kBlocksPerTask, threads, [&](ArrayView<float> band) {
    for_each_row(band.box(), [&](const Index3& start) {
      const float section = count_pixels(0, start[0]) * count_pixels(1, start[1]);
      const float* coverage = coverage_.at(start);
      float* distances = band.at(start);
      for (Index x = 0; x < width; ++x)
        distances[x] = 2 * coverage[x] < section * widths[x] ? 0 : HUGE_VALF;
    });
  });
  Spacing spacing{};
  Spacing sigmas{};
  for (int axis = 0; axis < 3; ++axis) {
    spacing[axis] = geometry_.spacing[axis] * static_cast<double>(block_shape_[axis]) / radius;
    sigmas[axis] = std::min(kSigma / spacing[axis], kMaxSigmaInBlocks);
  }
  distance_transform_.compute_squared(scratch_, spacing, {}, threads);
  for_each_band(scratch_, kBlocksPerTask, threads, [&](ArrayView<float> band) {
    dispatch<take_roots>(coverage_.at(band.box().first), band.size(), band.data());
  });
  // Bands of several planes or rows keep the cost of their halos low.
  const Index layer_size = compute_strides(blocks.shape)[3 - geometry_.axis_count];
  for_each_band(elevation_, std::max(kBlocksPerTask, 8 * layer_size), threads,
                [&](ArrayView<float> band) {
                  smooth_gaussian(scratch_, sigmas, band);
                  dispatch<take_logarithms>(band.size(), band.data());
                });
}

void NeckSplitter::merge_basins(double radius, int threads) {
  watershed_.merge_basins([](std::int32_t, std::int32_t, float prominence) {
    return prominence < kMinProminence / 10;
  });
  if (watershed_.basin_count() < 2) return;
  const std::int32_t* labels = watershed_.labels().data();
  const Index width = coverage_.width();
  const auto accumulate = [&](Index3 start, Index row, auto& band) {
    for (Index i = row * width; start[2] < width;) {
      Index length = 1;
      while (start[2] + length < width && coverage_[i + length] == coverage_[i] &&
             labels[i + length] == labels[i])
        ++length;
      if (coverage_[i] > 0)
        band[labels[i]].add_run(start, static_cast<double>(length),
                                coverage_[i] / static_cast<double>(count_elements(block_shape_)));
      start[2] += length;
      i += length;
    }
  };
  auto moments =
      reduce_rows<SecondMoments>(coverage_.shape(), watershed_.basin_count(), threads, accumulate);
  const double wideness = std::min(radius / geometry_.spacing[2] / kWideRadius, 1.0);
  const double required = kMinProminence + wideness * (kMinProminenceOfWide - kMinProminence);
  const auto compute_residual = [&](const SecondMoments& shape) {
    return shape.mass() * shape.compute_ellipse_residual(geometry_.axis_count);
  };
  watershed_.merge_basins([&](std::int32_t a, std::int32_t b, float prominence) {
    const SecondMoments both = moments[a] + moments[b];
    const double gain =
        (compute_residual(both) - compute_residual(moments[a]) - compute_residual(moments[b])) /
        both.mass();
    if (prominence + std::min<double>(kShapeWeight * gain, kMaxShapeGain * prominence) >= required)
      return false;
    moments[a] = both;
    return true;
  });
}

void NeckSplitter::append_fragments(const Clump& clump, Vector<Run>& fragments,
                                    std::int32_t* first_fragments) const {
  const std::int32_t* labels = watershed_.labels().data();
  std::int32_t previous_run = -1;
  for_each_block(clump, [&](Index block, std::int32_t run, std::int32_t first, std::int32_t end) {
    if (run == previous_run && fragments.back().label == labels[block]) {
      fragments.back().end = end;
      return;
    }
    if (std::exchange(previous_run, run) != run)
      first_fragments[run] = static_cast<std::int32_t>(fragments.size());
    fragments.push_back({first, end, labels[block]});
  });
}

bool NeckSplitter::split(const Clump& clump, int threads, Vector<Run>& fragments,
                         std::int32_t* first_fragments) {
  geometry_ = clump.blobs.geometry;
  choose_blocks(clump);
  for_each_band(coverage_, kBlocksPerTask, threads,
                [](ArrayView<float> band) { std::fill(band.begin(), band.end(), 0); });
  const Vector<Clump> bands = split_into_bands(clump, threads);
  const auto band_count = static_cast<Index>(bands.size());
  parallel_for(band_count, threads, [&](Index i, int) {
    for_each_block(bands[i], [&](Index block, std::int32_t, std::int32_t first, std::int32_t end) {
      coverage_[block] += static_cast<float>(end - first);
    });
  });
  compute_elevation(clump.radius, threads);
  if (watershed_.find_basins(elevation_, threads) > 1) merge_basins(clump.radius, threads);
  if (watershed_.basin_count() == 1) return false;
  Vector<Vector<Run>> band_fragments(band_count);
  parallel_for(band_count, threads, [&](Index i, int) {
    Vector<Run> local;  // Adjacent elements of `band_fragments` share cache lines.
    local.reserve(2 * (bands[i].end_run - bands[i].first_run));
    append_fragments(bands[i], local, first_fragments);
    band_fragments[i] = std::move(local);
  });
  for (Index i = 0; i < band_count; ++i) {
    for (const auto* member = bands[i].first_run; member < bands[i].end_run; ++member)
      first_fragments[member->run] += static_cast<std::int32_t>(fragments.size());
    fragments.insert(fragments.end(), band_fragments[i].begin(), band_fragments[i].end());
  }
  return true;
}

}  // namespace spectralcut::engines::objects
