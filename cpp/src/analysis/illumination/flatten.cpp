#include "analysis/illumination/flatten.hpp"

#include <array>
#include <cmath>
#include <cstring>
#include <numeric>

#include "analysis/illumination/grid.hpp"
#include "analysis/illumination/pixel_pairs.hpp"
#include "core/errors.hpp"
#include "core/parallel.hpp"
#include "core/vector_math.hpp"
#include "image/sample_types.hpp"

namespace spectralcut {
namespace {

constexpr std::array<std::string_view, 2> kPolarityNames{"dark", "bright"};

/// The lower bound on the relative illumination, so that noise in a black margin is not amplified.
constexpr double kMinIllumination = 0.25;

/// Rows are interpolated this many pixels at a time, and may overrun their end by less than that.
constexpr int kVectorWidth = 8;

/// The contrast of a dark object is proportional to the illumination. Bright objects emit their own
/// light, and the noise of a blank image must stay uniform, so these get no correction.
FlattenedGray::Illumination measure_illumination(const Background& background, int threads) {
  if (background.polarity == Polarity::bright || !background.has_objects) return {};
  const Array<double>& levels = background.levels;
  double darkness = 0;
  double mean = 0;
  for (const auto& [minimum, sum] : map_bands(levels.box(), threads, [&](Index first, Index end) {
         return std::pair(*std::min_element(levels.row(first), levels.row(end)),
                          std::accumulate(levels.row(first), levels.row(end), 0.0));
       })) {
    darkness = std::min(darkness, minimum);
    mean += sum / static_cast<double>(levels.size());
  }
  return {darkness, mean > darkness ? 1 / (mean - darkness) : 0};
}

/// Returns the first of the two blocks between whose centers `pixel` is interpolated. The outermost
/// pairs also extrapolate.
Index find_block_pair(const BlockAxis& axis, Index pixel) {
  return std::min(axis.divide(std::max<Index>(pixel - axis.size / 2, 0)),
                  std::max<Index>(axis.blocks() - 2, 0));
}

/// A row of pixels at `fraction` of the distance from one row of blocks to the next.
struct InterpolatedRow {
  const double* upper;
  const double* lower;
  double fraction;

  SPECTRALCUT_KERNEL double at(Index block) const {
    return upper[block] + (lower[block] - upper[block]) * fraction;
  }
};

InterpolatedRow interpolate_rows(const Array<double>& grid, Index plane, const BlockAxis& axis,
                                 Index y) {
  const Index row = find_block_pair(axis, y);
  const double* upper = grid.at({plane, row, 0});
  if (grid.height() == 1) return {upper, upper, 0};
  const double top = axis.center(row);
  return {upper, upper + grid.width(),
          (static_cast<double>(y) - top) / (axis.center(row + 1) - top)};
}

/// Writes `count` values of a linear function, starting `distance` from where it equals `level`.
template <class Real>
SPECTRALCUT_KERNEL void interpolate_linear(Real level, Real slope, Real distance, Index count,
                                           Real* out) {
  for (Index done = 0; done < count; done += kVectorWidth, distance += kVectorWidth) {
#pragma omp simd
    for (int i = 0; i < kVectorWidth; ++i)
      out[done + i] = level + slope * (distance + static_cast<Real>(i));
  }
}

/// Interpolates the pixels [x, end) of `row`. Their values do not depend on where the run starts.
template <class Real>
SPECTRALCUT_KERNEL void interpolate_row(InterpolatedRow row, BlockAxis axis, Index x, Index end,
                                        Real* out) {
  const Index last = axis.blocks() - 1;
  const Index first = find_block_pair(axis, x);
  const Index count = find_block_pair(axis, end - 1) - first;  // of the pairs before the final one
  const double per_pixel = 1 / static_cast<double>(axis.size);
  alignas(64) Real levels[GraySource::kRun / 2 + 1];
  alignas(64) Real slopes[GraySource::kRun / 2 + 1];
#pragma omp simd
  for (Index i = 0; i < count; ++i) {
    levels[i] = static_cast<Real>(row.at(first + i));
    slopes[i] = static_cast<Real>((row.at(first + i + 1) - row.at(first + i)) * per_pixel);
  }
  auto distance = static_cast<Real>(static_cast<double>(x) - axis.center(first));
  if (count > 0) {
    const Index length = (first + 1) * axis.size + axis.size / 2 - x;
    interpolate_linear<Real>(levels[0], slopes[0], distance, length, out);
    out += length;
    distance = 0.5;  // blocks have an even width
    // A constant length removes the inner loop for the default blocks.
    for (Index i = 1; axis.size <= kVectorWidth && i < count; ++i, out += axis.size)
      interpolate_linear<Real>(levels[i], slopes[i], 0.5, kVectorWidth, out);
    for (Index i = 1; axis.size > kVectorWidth && i < count; ++i, out += axis.size)
      interpolate_linear<Real>(levels[i], slopes[i], 0.5, axis.size, out);
    x += length + (count - 1) * axis.size;
  }
  const Index block = first + count;
  const double slope =
      last ? (row.at(block + 1) - row.at(block)) / (axis.center(block + 1) - axis.center(block))
           : 0;
  interpolate_linear<Real>(row.at(block), slope, distance, end - x, out);
}

/// Bytes are flattened to integers, which are precise enough and are counted twice as fast.
template <class T>
using FlattenedFor = std::conditional_t<sizeof(T) == 1, std::int16_t, RealFor<T>>;

/// Valid pixels must stay finite.
template <class To, class From>
SPECTRALCUT_KERNEL To saturate(From value) {
  const From largest = std::numeric_limits<To>::max();
  return static_cast<To>(simd_min(simd_max(value, -largest), largest));
}

/// Division by the illumination corrects shadows, and subtraction alone corrects glare. Division by
/// its square root is a compromise that also equalizes photon noise.
template <class T, bool kCorrectsContrast>
SPECTRALCUT_KERNEL void subtract(const T* levels, const RealFor<T>* background, Index count,
                                 FlattenedGray::Illumination illumination, FlattenedFor<T>* out) {
  using Real = RealFor<T>;
  const auto darkness = static_cast<Real>(illumination.darkness);
  const auto scale = static_cast<Real>(illumination.scale);
#pragma omp simd
  for (Index i = 0; i < count; ++i) {
    Real difference = static_cast<Real>(levels[i]) - background[i];
    if (kCorrectsContrast)
      difference /= std::sqrt(simd_max<Real>((background[i] - darkness) * scale, kMinIllumination));
    if constexpr (sizeof(T) == 1) {
      constexpr int kOffset = 1 << 14;  // above zero, truncating rounds down
      out[i] = static_cast<std::int16_t>(static_cast<int>(difference + (kOffset + 0.5F)) - kOffset);
    } else {
      out[i] = saturate<Real>(difference);
    }
  }
}

/// The no-data values of one channel.
struct NodataTest {
  ValidRange range;
  double padding = NAN;

  explicit NodataTest(const OutlierModel& model) {
    if (!model.extremes.empty()) range = model.extremes[0];
    if (!model.padding.empty()) padding = model.padding[0];
  }

  template <class T>
  SPECTRALCUT_KERNEL bool operator()(T level) const {
    const auto value = static_cast<double>(level);
    return (value <= range.low) | (value >= range.high) | (value == padding);
  }
};

template <class T>
SPECTRALCUT_KERNEL void mask_nodata(const T* levels, Index count, NodataTest is_nodata,
                                    std::uint8_t* valid) {
#pragma omp simd
  for (Index i = 0; i < count; ++i) valid[i] = is_nodata(levels[i]) ? 0 : valid[i];
}

/// Subtracts a constant `offset` from the no-data pixels, so that padding stays a single level.
template <class T>
SPECTRALCUT_KERNEL void restore_nodata(const T* levels, Index count, NodataTest is_nodata,
                                       double offset, FlattenedFor<T>* out) {
#pragma omp simd
  for (Index i = 0; i < count; ++i) {
    const auto shifted = saturate<FlattenedFor<T>>(static_cast<double>(levels[i]) - offset);
    out[i] = is_nodata(levels[i]) ? shifted : out[i];
  }
}

/// Marks the no-data pixels of `image` as invalid: they carry no information on the illumination.
class WithoutNodata final : public GraySource {
 public:
  WithoutNodata(const GraySource& image, const OutlierModel& model)
      : image_(image), is_nodata_(model) {}

  PixelType type() const override { return image_.type(); }
  const Dims& shape() const override { return image_.shape(); }
  Run read(Index first, Index count, Buffers& buffers) const override {
    const Run run = image_.read(first, count, buffers);
    if (!run.valid) std::fill_n(buffers.valid, count, 1);
    if (run.valid && run.valid != buffers.valid) std::copy_n(run.valid, count, buffers.valid);
    visit_sample_type(type(), [&](auto zero) {
      using T = decltype(zero);
      dispatch<mask_nodata<T>>(static_cast<const T*>(run.gray), count, is_nodata_, +buffers.valid);
    });
    return {run.gray, buffers.valid};
  }

 private:
  const GraySource& image_;
  NodataTest is_nodata_;
};

/// Writes NaN at invalid pixels.
template <class From, class To>
SPECTRALCUT_KERNEL void convert_run(const From* levels, const std::uint8_t* valid, Index count,
                                    To* out) {
#pragma omp simd
  for (Index i = 0; i < count; ++i) out[i] = levels[i];
  if (!valid) return;
#pragma omp simd
  for (Index i = 0; i < count; ++i)
    out[i] = valid[i] ? out[i] : std::numeric_limits<To>::quiet_NaN();
}

/// Calls `visit(run, first, count)` in parallel for all runs of `image`.
void for_each_run(const GraySource& image, int threads,
                  FunctionRef<void(GraySource::Run, Index, Index)> visit) {
  const Index pixels = image.shape().product();
  parallel_chunks(pixels, get_pixels_per_task(pixels), threads,
                  [&](Index start, Index length, int) {
                    GraySource::Buffers buffers;
                    for (Index first = start; first < start + length; first += GraySource::kRun) {
                      const Index count = std::min(GraySource::kRun, start + length - first);
                      visit(image.read(first, count, buffers), first, count);
                    }
                  });
}

/// `walk` gives the offsets in `out`, in elements.
template <class T>
void store_flattened(const FlattenedGray& flattened, const StridedWalk& walk, RealFor<T>* out,
                     int threads) {
  for_each_run(flattened, threads, [&](GraySource::Run run, Index first, Index count) {
    RealFor<T> buffer[GraySource::kRun];
    const std::optional<Index> packed = walk.packed_offset(first, count, 1);
    dispatch<convert_run<FlattenedFor<T>, RealFor<T>>>(
        static_cast<const FlattenedFor<T>*>(run.gray), run.valid, count,
        packed ? out + *packed : +buffer);
    if (packed) return;
    walk.for_each_row_segment(first, count, [&](Index offset, Index done, Index length) {
      for (Index i = 0; i < length; ++i) out[offset + i * walk.step()] = buffer[done + i];
    });
  });
}

}  // namespace

void transpose_narrow_planes(ImageView& image, LabelView* labels) {
  int x_axis = image.shape.size() - 1;
  while (x_axis > 0 && image.shape[x_axis] == 1) --x_axis;
  int y_axis = x_axis - 1;
  while (y_axis > 0 && image.shape[y_axis] == 1) --y_axis;
  // A plane of a few pixels has no background of its own.
  if (y_axis > 0 && image.shape[y_axis] * image.shape[x_axis] <= 2 * kVectorWidth)
    y_axis = static_cast<int>(std::max_element(image.shape.begin(), image.shape.end()) -
                              image.shape.begin());
  if (y_axis < 0 || image.shape[x_axis] >= 2 * kVectorWidth ||
      image.shape[y_axis] < 2 * kVectorWidth * image.shape[x_axis])
    return;
  make_strides_explicit(image, labels);
  for (Dims* dims : {&image.shape, &image.strides, &image.mask_strides})
    std::swap((*dims)[x_axis], (*dims)[y_axis]);
  if (labels) std::swap(labels->strides[x_axis], labels->strides[y_axis]);
}

Polarity polarity_named(std::string_view name) {
  return parse_name<Polarity>("polarity", name, kPolarityNames);
}

std::string_view name_of(Polarity polarity) {
  return kPolarityNames.at(static_cast<int>(polarity));
}

PixelType flattened_type(PixelType type) {
  return visit_sample_type(type,
                           [](auto zero) { return pixel_type_of<RealFor<decltype(zero)>>(); });
}

FlattenedGray::FlattenedGray(const GraySource& image, const FlattenOptions& options, int threads)
    : image_(image), layout_(image.shape()), nodata_(detect_nodata(image)) {
  // The loops over a small grid are shorter than the time to start a thread.
  const int grid_threads =
      layout_.z.blocks() * layout_.y.blocks() * layout_.x.blocks() < 4 * kBlocksPerTask ? 1
                                                                                        : threads;
  const auto fit = [&](const GraySource& content) {
    std::optional<PixelPairs> pairs;  // sampled only for ambiguous images
    return find_background(
        compute_block_means(content, layout_, threads), options.polarity,
        [&]() -> const PixelPairs& {
          return pairs ? *pairs : pairs.emplace(content, layout_, grid_threads);
        },
        grid_threads);
  };
  if (nodata_.any()) background_ = fit(WithoutNodata(image, nodata_));
  // A constant value around content without objects is the background of one object.
  if (!background_.has_objects) {
    nodata_ = {};
    background_ = fit(image);
  }
  if (nodata_.any()) nodata_offset_ = estimate_quantiles(background_.levels, 0.5).first;
  illumination_ = measure_illumination(background_, grid_threads);
}

void FlattenedGray::cache_if_small(int threads) {
  const Index pixels = shape().product();
  const Index bytes = size_of(type());
  if (pixels * bytes >= 2 << 20) return;  // It would not stay in the L2 cache.
  Array<std::uint8_t> cache(make_box_2d(bytes + 1, pixels));
  for_each_run(*this, threads, [&](Run run, Index first, Index count) {
    std::memcpy(&cache[first * bytes], run.gray, count * bytes);
    std::uint8_t* valid = cache.row(bytes) + first;
    run.valid ? std::copy_n(run.valid, count, valid) : std::fill_n(valid, count, 1);
  });
  cache_ = std::move(cache);
}

PixelType FlattenedGray::type() const {
  return visit_sample_type(image_.type(),
                           [](auto zero) { return pixel_type_of<FlattenedFor<decltype(zero)>>(); });
}

template <class Real>
void FlattenedGray::interpolate(Index first, Index count, Real* out) const {
  const Index width = layout_.x.pixels;
  Index y = first / width % layout_.y.pixels;
  Index z = first / width / layout_.y.pixels;
  for (Index x = first % width; count > 0; x = 0) {
    const Index length = std::min(count, width - x);
    const InterpolatedRow row =
        interpolate_rows(background_.levels, layout_.z.block_of(z), layout_.y, y);
    dispatch<interpolate_row<Real>>(row, layout_.x, x, x + length, out);
    out += length;
    count -= length;
    y = y + 1 < layout_.y.pixels ? y + 1 : 0;
    z += y == 0;
  }
}

GraySource::Run FlattenedGray::read(Index first, Index count, Buffers& buffers) const {
  if (!cache_.empty()) {
    const Index bytes = cache_.height() - 1;
    const std::uint8_t* valid = cache_.row(bytes) + first;
    return {&cache_[first * bytes], std::memchr(valid, 0, count) ? valid : nullptr};
  }
  Buffers unflattened;
  Run run = image_.read(first, count, unflattened);
  visit_sample_type(image_.type(), [&](auto zero) {
    using T = decltype(zero);
    alignas(64) RealFor<T> background[kRun + kVectorWidth];
    interpolate(first, count, +background);
    const auto* levels = static_cast<const T*>(run.gray);
    auto* out = reinterpret_cast<FlattenedFor<T>*>(buffers.gray);
    illumination_.scale > 0
        ? dispatch<subtract<T, true>>(levels, +background, count, illumination_, out)
        : dispatch<subtract<T, false>>(levels, +background, count, illumination_, out);
    if (nodata_.any())
      dispatch<restore_nodata<T>>(levels, count, NodataTest(nodata_), nodata_offset_, out);
  });
  if (run.valid) std::copy_n(run.valid, count, buffers.valid);
  return {buffers.gray, run.valid ? buffers.valid : nullptr};
}

Polarity flatten(const ImageView& image, void* out, const FlattenOptions& options, int threads) {
  if (!out) fail("the buffer for the flattened image is null");
  ImageView view = image;
  LabelView layout(nullptr);
  transpose_narrow_planes(view, &layout);
  const ImageGray gray(view);
  const FlattenedGray flattened(gray, options, threads);
  visit_sample_type(image.type, [&](auto zero) {
    using T = decltype(zero);
    store_flattened<T>(flattened, StridedWalk(view.shape, layout.strides, 1),
                       static_cast<RealFor<T>*>(out), threads);
  });
  return flattened.polarity();
}

}  // namespace spectralcut
