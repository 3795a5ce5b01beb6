#include "engines/segment/spectral/statistics.hpp"

#include <cmath>

#include "engines/segment/spectral/feature_extractor.hpp"
#include "engines/segment/spectral/variogram.hpp"
#include "linalg/squared_distance.hpp"

namespace spectralcut::engines::segment {
namespace {

/// Blocks grow until there are about this many, up to the maximum length for the number of axes.
constexpr double kTargetBlockCount = 16384;
constexpr double kMaxLengthByAxes[] = {1, kMaxBlockLength, kMaxBlockLength, 2};
constexpr double kMinHistogramBlockLength = 2;
constexpr Index kMinBlocksPerAxis = 16;
/// Patches represent at most this multiple of their valid pixels, since the rest may be invalid.
constexpr double kMaxExtrapolation = 16;
/// Blocks shrink if more than this fraction of the variance is detail that averaging would erase.
constexpr double kMaxDetailFraction = 0.2;
/// Smoothing stops at this multiple of the mean difference between nearby pixels.
constexpr double kEdgeFactor = 4.0;

/// Values that occur once are outliers, if they are at most one pixel in this many.
constexpr Index kPixelsPerOutlier = 256;
constexpr std::size_t kMaxPaletteOutliers = 16;
/// Values that are this fraction of their range apart are classes, without need for an eigengap.
constexpr float kMinPaletteGap = 1.0F / 16;

Index count_valid_pixels(const ImageView& image, int threads) {
  const PixelReader reader(image);
  if (!reader.may_be_invalid()) return image.pixels();
  std::vector<Index> counts(divide_up(image.pixels(), kBytesPerTask));
  parallel_chunks(image.pixels(), kBytesPerTask, threads, [&](Index start, Index size, int) {
    std::uint8_t buffer[PixelReader::kRun];
    for (Index done = 0; done < size; done += PixelReader::kRun) {
      const Index count = std::min(PixelReader::kRun, size - done);
      const std::uint8_t* valid = reader.read_validity(start + done, count, buffer);
      counts[start / kBytesPerTask] += count - (valid ? std::count(valid, valid + count, 0) : 0);
    }
  });
  return std::accumulate(counts.begin(), counts.end(), Index{0});
}

/// Returns one column for each distinct appearance except outliers, unless there are more than
/// `limit`. For a photograph it returns after the first few pixels.
std::optional<FloatMatrix> find_palette(const std::vector<Patch>& patches, Index valid_count,
                                        const AppearanceScale& scale, std::size_t limit) {
  constexpr Index kRunLength = 512;
  FloatMatrix run(scale.gain.size(), kRunLength), values(0, run.rows());
  std::vector<Index> counts;
  std::size_t k = 0, repeated_count = 0;
  const auto add_pixel = [&](Index i) {
    const auto matches = [&] {
      for (std::size_t c = 0; c < run.rows(); ++c) {
        if (values(k, c) != run(c, i)) return false;
      }
      return true;
    };
    if (counts.empty() || !matches()) {  // Usually the previous pixel's entry matches.
      for (k = 0; k < counts.size() && !matches();) ++k;
      if (k == counts.size()) {
        counts.push_back(0);
        values.resize_rows(k + 1);
        for (std::size_t c = 0; c < run.rows(); ++c) values(k, c) = run(c, i);
      }
    }
    repeated_count += ++counts[k] == 2;
    return repeated_count <= limit && k < limit + kMaxPaletteOutliers;
  };
  for (const Patch& patch : patches) {
    const AppearanceReader reader(patch.image, scale);
    for (Index first = 0, size = patch.image.pixels(); first < size; first += kRunLength) {
      const Index count = std::min(kRunLength, size - first);
      std::uint8_t buffer[kRunLength];
      const std::uint8_t* valid = reader.read(first, count, run.data(), kRunLength, buffer);
      for (Index i = 0; i < count; ++i) {
        if ((!valid || valid[i]) && !add_pixel(i)) return std::nullopt;
      }
      if (first % (kRunLength * kRunLength) == 0) poll_interrupt();
    }
  }
  const bool keeps_all =
      std::count(counts.begin(), counts.end(), 1) > valid_count / kPixelsPerOutlier;
  const IndexList rows =
      linalg::find_indices(counts.size(), [&](auto j) { return keeps_all || counts[j] > 1; });
  if (rows.size() > limit) return std::nullopt;
  return linalg::transposed<float>(select_rows(values, rows));
}

/// True if two columns of `palette` are so close that they may be noise or a blurred edge.
bool has_close_values(const FloatMatrix& palette) {
  const FloatMatrix values = linalg::transposed<float>(palette);
  float minimum = HUGE_VALF, maximum = 0.0F;
  for (std::size_t b = 1; b < values.rows(); ++b) {
    for (std::size_t a = 0; a < b; ++a) {
      const float distance = linalg::squared_distance(values.row(a), values.row(b), values.cols());
      minimum = std::min(minimum, distance);
      maximum = std::max(maximum, distance);
    }
  }
  return minimum < kMinPaletteGap * kMinPaletteGap * maximum;
}

/// The block length at which an image of `extent` has about kTargetBlockCount valid blocks.
double get_length_for_size(const Index3& extent, Index valid_count, Index pixel_count) {
  double size = static_cast<double>(valid_count) / static_cast<double>(pixel_count);
  for (const Index length : extent) size *= static_cast<double>(length);
  size = std::min(size, kMaxExtrapolation * static_cast<double>(valid_count));
  const int axes = std::max(1, count_nonsingleton_axes(extent));
  return std::min(std::pow(size / kTargetBlockCount, 1.0 / axes), kMaxLengthByAxes[axes]);
}

/// Text and thin lines make nearby pixels differ by more than the noise.
double get_length_for_detail(const Variogram& variogram) {
  const double limit = variogram.noise_variance + kMaxDetailFraction * variogram.total_variance;
  if (variogram.semivariance_1 > limit) return 1;
  return variogram.semivariance_2 > limit ? 2 : kMaxBlockLength;
}

/// About `length` pixels along the finest axis, and as close to a cube as the spacing allows.
Index3 choose_block_shape(double length, const Preprocessing& preprocessing, const Index3& extent) {
  const auto& spacing = preprocessing.spacing;
  const double min_spacing =
      *std::min_element(spacing.end() - preprocessing.axis_count, spacing.end());
  Index3 shape{};
  for (int axis = 0; axis < 3; ++axis) {
    const Index max_length = std::max<Index>(1, extent[axis] / kMinBlocksPerAxis);
    shape[axis] =
        std::clamp<Index>(std::lround(length * min_spacing / spacing[axis]), 1, max_length);
  }
  return shape;
}

}  // namespace

std::vector<ImageBlock> as_image_blocks(const std::vector<Patch>& patches) {
  std::vector<ImageBlock> blocks;
  blocks.reserve(patches.size());
  for (const Patch& patch : patches)
    blocks.push_back({&patch.image, get_box(patch).first, get_extent(patch)});
  return blocks;
}

InlierPatches::InlierPatches(const std::vector<Patch>& patches, const OutlierModel& outliers,
                             int threads)
    : originals(patches),
      views(as_image_blocks(patches), outliers, threads),
      copies(views.is_masked() ? patches : std::vector<Patch>()),
      masked(views.is_masked() ? copies : originals),
      has_nodata(outliers.has_nodata() && views.is_masked()) {
  std::vector<Index> counts(patches.size());
  parallel_for(static_cast<Index>(counts.size()), threads, [&](Index i, int) {
    if (!copies.empty()) copies[i].image = views.views()[i];
    counts[i] = count_valid_pixels(masked[i].image, counts.size() > 1 ? 1 : threads);
  });
  valid_count = std::accumulate(counts.begin(), counts.end(), Index{0});
  if (valid_count == 0 && !patches.empty()) fail_no_valid_pixel();
}

ImageStatistics analyze_patches(const InlierPatches& patches, std::size_t class_count,
                                bool is_automatic, Preprocessing& preprocessing) {
  const FeatureExtractor& extractor = get_feature_extractor(preprocessing.kernel);
  preprocessing.scale = estimate_appearance_scale(patches.views.views());
  ImageStatistics statistics;
  // If there is a class for each value, an extreme one is content rather than no-data.
  std::optional<FloatMatrix> palette;
  if (patches.has_nodata)
    palette =
        find_palette(patches.originals, patches.valid_count, preprocessing.scale, class_count);
  if (!palette)
    palette = find_palette(patches.masked, patches.valid_count, preprocessing.scale, class_count);
  if (palette) {
    if (extractor.is_pointwise() || palette->cols() == 1)
      statistics.max_class_count = palette->cols();
    if (extractor.is_pointwise() && preprocessing.refine &&
        !(is_automatic && has_close_values(*palette)))
      statistics.palette = std::move(palette);
  }

  Index pixel_count = 0;
  for (const Patch& patch : patches.masked) pixel_count += patch.image.pixels();
  Variogram variogram =
      sample_variogram(patches.masked, pixel_count / patches.valid_count, preprocessing);
  // Only a blank image gets one class. All its variance is noise, even if neighbors share it.
  if (class_count == 1)
    variogram.noise_variance = variogram.semivariance_1 = variogram.total_variance;
  preprocessing.noise_variance = static_cast<float>(variogram.noise_variance);
  preprocessing.semivariance = static_cast<float>(variogram.semivariance_1);
  const Index3 extent = get_extent(patches.masked.front());
  double length = get_length_for_size(extent, patches.valid_count, pixel_count);
  if (extractor.has_codebook()) {
    length = std::max(length, kMinHistogramBlockLength);
  } else if (statistics.palette || !preprocessing.refine) {
    length = 1;
  } else {
    length = std::min(length, get_length_for_detail(variogram));
    preprocessing.edge_threshold =
        static_cast<float>(std::pow(kEdgeFactor * variogram.mean_distance_2, 2));
  }
  if (statistics.palette) preprocessing.position_weight = 0.0;
  preprocessing.block_shape = choose_block_shape(length, preprocessing, extent);
  return statistics;
}

}  // namespace spectralcut::engines::segment
