// Cells of one image differ severalfold in brightness, so a global threshold cuts into dim cells
// and includes the halo of bright ones. Each cell is instead cut at about half of its own contrast.
#include "engines/grow/foreground.hpp"

#include <cmath>
#include <iterator>

#include "analysis/noise/noise_level.hpp"
#include "analysis/outliers/inlier_views.hpp"
#include "core/sampling.hpp"
#include "core/vector_math.hpp"
#include "filters/gaussian.hpp"
#include "filters/morphology.hpp"
#include "filters/read_gray.hpp"
#include "filters/resample.hpp"
#include "labels/label_reducer.hpp"

namespace spectralcut::engines::grow {
namespace {

constexpr Index kPixelsPerTask = 1 << 16;
/// A cell's intensity is measured in a ring of this width around its marker, in marker radii.
constexpr double kRingWidth = 0.75;
/// The outer part of a zone, beyond this fraction of its largest distance, is usually background.
constexpr float kOuterFraction = 0.7F;
/// The weight of the median cell in the geometric mean that gives a cell's contrast. It keeps dim
/// cells out of their neighbors' halos, and the faint periphery of bright cells in.
constexpr double kMedianWeight = 0.3;
constexpr double kEdgeFraction = 0.5;
constexpr double kMaxEdgeFraction = 0.75;
/// The lowest threshold, in standard deviations of a pixel's noise. That is five after smoothing.
constexpr double kMinContrast = 1.5;
/// Smoothing that raises a pixel by more standard deviations than this has crossed an edge.
constexpr double kMaxSmoothingChange = 2;
/// The background is estimated from the means of this many zone blocks along each lateral axis.
constexpr Index kBackgroundBlocks = 4;

/// Returns the gray values of `image`, with NaN at its invalid pixels and `outliers`.
Array<float> read_inliers(const ImageView& image, const OutlierModel& outliers, int threads) {
  const InlierView inliers(image, outliers, threads);
  const ImageGray gray(inliers.view());
  Array<float> values(Box{{}, to_index3(image.shape)});
  for_each_band(values, kPixelsPerTask, threads,
                [&](ArrayView<float> band) { read_gray(gray, {}, band); });
  return values;
}

/// Whether the impulses lie far enough outside the other intensities to bias a mean.
bool is_significant(const ImpulseRange& range) {
  const double distance = (range.reference.high - range.reference.low) / 2;
  return (std::isfinite(range.high) && range.high > range.reference.high + distance) ||
         (std::isfinite(range.low) && range.low < range.reference.low - distance);
}

Array<float> average_blocks(ArrayView<const float> values, const Index3& block_shape, int threads) {
  Array<float> means(values.box().downscaled(block_shape));
  for_each_band(means, kBlocksPerTask, threads,
                [&](ArrayView<float> band) { downsample_mean(values, block_shape, band); });
  return means;
}

struct ZoneSums {
  double sum = 0;
  Index count = 0;
  float minimum = HUGE_VALF;
  float maximum = -HUGE_VALF;
  float max_distance = 0;  ///< Of all blocks in the zone.

  /// The mean without the two extreme blocks, which may hold an outlier too rare to be sampled.
  double get_mean() const {
    return count > 2 ? (sum - minimum - maximum) / static_cast<double>(count - 2)
                     : sum / static_cast<double>(count);
  }
  void add(const ZoneSums& other) {
    sum += other.sum;
    count += other.count;
    minimum = simd_min(minimum, other.minimum);
    maximum = simd_max(maximum, other.maximum);
    max_distance = simd_max(max_distance, other.max_distance);
  }
};

/// Sums the valid `values` of each zone whose distances lie in the interval (first, second] that
/// `get_interval(marker)` returns.
template <class GetInterval>
Vector<ZoneSums> sum_by_zone(ArrayView<const float> values, const Zones& zones,
                             std::int32_t marker_count, int threads, GetInterval get_interval) {
  const Index width = values.width();
  LabelReducer<ZoneSums> reducer(marker_count, values.box().rows(),
                                 divide_up(kBlocksPerTask, width));
  reducer.add_rows(values.box().rows(), threads, [&](Index first_row, Index end_row, auto& band) {
    // The selected blocks are listed first, since a branch on each would often be mispredicted.
    Vector<std::int32_t> selected((end_row - first_row) * width);
    const float* band_values = values.row(first_row);
    const float* distances = zones.distances.row(first_row);
    const std::int32_t* markers = zones.nearest_markers.row(first_row);
    for (std::int32_t i = 0, end = static_cast<std::int32_t>(selected.size()); i < end;) {
      const std::int32_t marker = markers[i];
      const auto [lower, upper] = get_interval(marker);
      ZoneSums sums;
      Index count = 0;
      for (; i < end && markers[i] == marker; ++i) {
        selected[count] = i;
        count += (distances[i] > lower) & (distances[i] <= upper) & !std::isnan(band_values[i]);
        sums.max_distance = simd_max(sums.max_distance, distances[i]);
      }
      std::for_each_n(selected.begin(), count, [&](std::int32_t index) {
        const float value = band_values[index];
        sums.add({value, 1, value, value});
      });
      band[marker].add(sums);
    }
  });
  return reducer.release_totals();
}

/// Cells are dark if three quarters of them are darker than the outer parts of their zones. The
/// margin is for confluent bright cells, whose outer parts are as often brighter as darker.
Polarity estimate_polarity(ArrayView<const float> means, const Zones& zones,
                           const Vector<ZoneSums>& rings, int threads) {
  const auto count = static_cast<std::int32_t>(rings.size());
  const auto outer_parts = sum_by_zone(means, zones, count, threads, [&](std::int32_t marker) {
    return std::pair(kOuterFraction * rings[marker].max_distance, HUGE_VALF);
  });
  double dark_weight = 0, total_weight = 0;
  for (std::int32_t marker = 0; marker < count; ++marker) {
    const double difference = outer_parts[marker].get_mean() - rings[marker].get_mean();
    if (difference != difference) continue;
    dark_weight += std::max(difference, 0.0);
    total_weight += std::abs(difference);
  }
  return dark_weight > 0.75 * total_weight ? Polarity::dark : Polarity::bright;
}

/// Opens `sign` * `means` with a window that spans several cells. The two steps are separate so
/// that windows are clipped to the image, and a cell in a corner is not taken for background.
Array<float> estimate_background(ArrayView<const float> means, float sign,
                                 const GridGeometry& geometry, const Zones& zones,
                                 const MarkerStatistics& markers, int threads) {
  const Spacing& spacing = geometry.spacing;
  const double lateral_area =
      static_cast<double>(geometry.shape[1] * geometry.shape[2]) * spacing[1] * spacing[2];
  const double radius =
      std::max(10 * markers.median_radius, 2 * std::sqrt(lateral_area / markers.count));
  const Index3 block_shape{1, kBackgroundBlocks, kBackgroundBlocks};
  const Array<float> coarse(means.box().downscaled(block_shape));
  for_each_band(coarse, kBlocksPerTask / 8, threads, [&](ArrayView<float> band) {
    downsample_mean(means, block_shape, band);
    for (float& mean : band) mean *= sign;
  });
  Index3 radii{};
  for (int axis = 0; axis < 3; ++axis) {
    const auto block = static_cast<double>(block_shape[axis] * zones.block_shape[axis]);
    radii[axis] = std::llround(
        std::min(radius / (spacing[axis] * block), static_cast<double>(coarse.shape()[axis] - 1)));
  }
  Array<float> background(means.box());
  const Array<float> opened = compute_dilation(compute_erosion(coarse, radii), radii);
  for_each_band(background, kBlocksPerTask, threads,
                [&](ArrayView<float> band) { upsample_linear(opened, block_shape, band); });
  return background;
}

/// Adds each cell's threshold, as a contrast, to `background` in its zone.
void add_cell_thresholds(std::vector<double> contrasts, double min_threshold, const Zones& zones,
                         int threads, ArrayView<float> background) {
  std::vector<double> positive;
  std::copy_if(contrasts.begin(), contrasts.end(), std::back_inserter(positive),
               [](double contrast) { return contrast > 0; });
  const double typical = positive.empty() ? 0 : median(positive);
  for (double& contrast : contrasts) {
    if (!(contrast > 0)) contrast = typical;
    const double fraction = kEdgeFraction * std::pow(typical / contrast, kMedianWeight);
    contrast = std::max(min_threshold, std::min(kMaxEdgeFraction, fraction) * contrast);
  }
  constexpr float kRelativeRounding = 1e-5F;
  parallel_chunks(background.size(), kBlocksPerTask, threads, [&](Index first, Index count, int) {
    for (Index i = first; i < first + count; ++i) {
      background[i] += static_cast<float>(contrasts[zones.nearest_markers[i]]) +
                       kRelativeRounding * std::abs(background[i]);
    }
  });
}

SPECTRALCUT_KERNEL void apply_thresholds(const float* input, const float* smoothed, float sign,
                                         float max_change, const float* thresholds, Index count,
                                         std::uint8_t* is_foreground) {
#pragma omp simd
  for (Index i = 0; i < count; ++i) {
    const float original = sign * input[i], value = sign * smoothed[i];
    is_foreground[i] = (value - original > max_change ? original : value) > thresholds[i];
  }
}

/// Returns the pixels at which `sign` * `input`, smoothed, does not exceed the interpolated
/// `thresholds`, which are given for each block. A pixel that smoothing would raise by more than
/// `max_change` is not smoothed, so that a cell with a low threshold gets no halo.
Runs find_gaps(ArrayView<const float> input, float sign, const Spacing& sigmas, float max_change,
               ArrayView<const float> thresholds, const Index3& block_shape, int threads) {
  const Index width = input.width();
  return build_runs(input.box().rows(), width, threads, [&](Index first, Index count, Runs& gaps) {
    Array<float> values;
    Array<std::uint8_t> is_foreground;
    for (Index row = first; row < first + count; row += values.height()) {
      const Box box =
          Box{input.box().row_start(row), {1, first + count - row, width}}.intersected(input.box());
      values.resize(box, 2);
      is_foreground.resize(box);
      smooth_gaussian(input, sigmas, values.channel(0));
      upsample_linear(thresholds, block_shape, values.channel(1));
      dispatch<apply_thresholds>(input.row(row), values.data(0), sign, max_change, values.data(1),
                                 is_foreground.size(), is_foreground.data());
      gaps.append_rows<std::uint8_t>(is_foreground.data(), box.rows(), width, 1);
    }
  });
}

/// Flags the gaps that lie within one zone: unstained nuclei and vacuoles. A gap between cells
/// spans several zones. A hole may touch the image border only within `ring_width` of its marker.
Vector<std::uint8_t> find_holes(const Blobs& gaps, const Zones& zones, double ring_width) {
  const Box image{{}, gaps.geometry.shape};
  Vector<std::uint8_t> is_hole(gaps.count, 1);
  Vector<std::int32_t> owners(gaps.count, -1);
  gaps.runs.for_each([&](Index row, std::int32_t i) {
    const Run& run = gaps.runs[i];
    if (!is_hole[run.label]) return;
    Index3 first = image.row_start(row);
    first[2] = run.first;
    const Index left = zones.get_block_index(first);
    const Index right = zones.get_block_index({first[0], first[1], run.end - 1});
    const std::int32_t marker = zones.nearest_markers[left];
    const std::int32_t owner = std::exchange(owners[run.label], marker);
    const bool is_near = std::max(zones.distances[left], zones.distances[right]) <= ring_width;
    is_hole[run.label] = zones.nearest_markers[right] == marker && (owner < 0 || owner == marker) &&
                         (is_near || !gaps.geometry.touches_border({first, {1, 1, run.length()}}));
  });
  return is_hole;
}

}  // namespace

void Foreground::erase_background(Index row, std::int32_t* labels) const {
  const float* values = intensities.row(row);
  for (const Run* gap = gaps.runs.row(row); gap < gaps.runs.row(row + 1); ++gap) {
    if (is_hole[gap->label]) {
      for (Index x = gap->first; x < gap->end; ++x)
        labels[x] = std::isnan(values[x]) ? 0 : labels[x];
    } else {
      std::fill_n(labels + gap->first, gap->length(), 0);
    }
  }
}

Foreground find_foreground(const ImageView& image, const GridGeometry& geometry, const Zones& zones,
                           const MarkerStatistics& markers, const GrowOptions& options) {
  const int threads = options.threads;
  // Extreme values are not excluded, since they may be the only bright cell. Hot pixels are left
  // out of the means, but may belong to a cell.
  OutlierModel outliers = detect_outliers(image);
  outliers.extremes.clear();
  Array<float> input = read_inliers(image, {{}, {}, outliers.padding}, threads);
  const Array<float> means =
      std::any_of(outliers.impulses.begin(), outliers.impulses.end(), is_significant)
          ? average_blocks(read_inliers(image, outliers, threads), zones.block_shape, threads)
          : average_blocks(input, zones.block_shape, threads);

  const double pixel_length = std::min(geometry.spacing[1], geometry.spacing[2]);
  const double ring_width = std::max(kRingWidth * markers.median_radius, 2 * pixel_length);
  const auto sum_rings = [&](ArrayView<const float> values) {
    return sum_by_zone(values, zones, markers.count, threads, [&](std::int32_t) {
      return std::pair(0.0F, static_cast<float>(ring_width));
    });
  };
  const Vector<ZoneSums> rings = sum_rings(means);
  const Polarity polarity =
      options.polarity ? *options.polarity : estimate_polarity(means, zones, rings, threads);
  const float sign = polarity == Polarity::dark ? -1 : 1;
  const Array<float> thresholds =
      estimate_background(means, sign, geometry, zones, markers, threads);
  const Vector<ZoneSums> ring_backgrounds = sum_rings(thresholds);
  std::vector<double> contrasts(markers.count);
  for (std::int32_t marker = 0; marker < markers.count; ++marker)
    contrasts[marker] = sign * rings[marker].get_mean() - ring_backgrounds[marker].get_mean();
  const double noise = estimate_noise(input).white_sigma;
  add_cell_thresholds(std::move(contrasts), kMinContrast * noise, zones, threads, thresholds);

  Spacing sigmas = convert_to_pixels(pixel_length, geometry.spacing);
  sigmas[0] = std::min(sigmas[0], 1.0);
  Blobs gaps(find_gaps(input, sign, sigmas, static_cast<float>(kMaxSmoothingChange * noise),
                       thresholds, zones.block_shape, threads),
             geometry, threads, Connectivity::faces);
  Vector<std::uint8_t> is_hole = find_holes(gaps, zones, ring_width);
  return {polarity, std::move(input), std::move(gaps), std::move(is_hole)};
}

}  // namespace spectralcut::engines::grow
