#include "image/gray_source.hpp"

#include <cstdlib>
#include <utility>

#include "core/errors.hpp"
#include "core/parallel.hpp"
#include "core/vector_math.hpp"
#include "image/label_writer.hpp"
#include "image/luma.hpp"
#include "image/sample_types.hpp"

namespace spectralcut {
namespace {

template <class T>
SPECTRALCUT_KERNEL void compute_luma(const T* red, const T* green, const T* blue, Index count,
                                     T* out) {
#pragma omp simd
  for (Index i = 0; i < count; ++i) out[i] = luma(red[i], green[i], blue[i]);
}

template <class T>
const T* read_gray(const PixelReader& reader, Index first, Index count, T* buffer) {
  const T* first_channel = reader.read_samples(first, count, 0, buffer);
  if (!reader.image().rgb) return first_channel;
  alignas(64) T green[GraySource::kRun];
  alignas(64) T blue[GraySource::kRun];
  dispatch<compute_luma<T>>(first_channel, reader.read_samples(first, count, 1, green),
                            reader.read_samples(first, count, 2, blue), count, buffer);
  return buffer;
}

bool has_larger_stride(Index a, Index b) { return std::abs(a) > std::abs(b); }

}  // namespace

std::optional<double> GraySource::read_intensity(Index pixel) const {
  Buffers buffers;
  const Run run = read(pixel, 1, buffers);
  if (run.valid && !run.valid[0]) return std::nullopt;
  return visit_sample_type(type(), [&](auto zero) {
    return static_cast<double>(*static_cast<const decltype(zero)*>(run.gray));
  });
}

ImageGray::ImageGray(const ImageView& image) : reader_(image) {
  if (image.channels > 1 && !image.rgb) {
    fail("image has ", image.channels,
         " channels that are not known to be RGB, and this operation never combines them: choose "
         "one "
         "with channel=0",
         image.channels == 3 ? ", or pass channel='luma' if they are red, green and blue" : "");
  }
}

GraySource::Run ImageGray::read(Index first, Index count, Buffers& buffers) const {
  const void* gray = visit_sample_type(type(), [&](auto zero) -> const void* {
    return read_gray(reader_, first, count, reinterpret_cast<decltype(zero)*>(buffers.gray));
  });
  return {gray, reader_.read_validity(first, count, buffers.valid)};
}

std::optional<ImageView> stage_luma(const ImageView& original, const LabelView& buffer,
                                    int threads) {
  if (!original.rgb || original.type != PixelType::uint8) return std::nullopt;
  ImageView image = original;
  LabelView labels = buffer;
  sort_axes_by_stride(image, &labels);
  const PixelReader reader(image);
  if (reader.may_be_invalid_by_value()) return std::nullopt;
  const LabelWriter writer(image.shape, labels);
  const Index pixels = image.pixels();
  parallel_chunks(pixels, get_pixels_per_task(pixels), threads,
                  [&](Index start, Index length, int) {
                    alignas(64) std::uint8_t scratch[GraySource::kRun];
                    for (Index first = start; first < start + length; first += GraySource::kRun) {
                      const Index count = std::min(GraySource::kRun, start + length - first);
                      writer.write(first, count, scratch,
                                   [&](auto* out) { read_gray(reader, first, count, out); });
                    }
                  });
  return ImageView(buffer.data, original.shape, buffer.strides)
      .with_mask(original.mask, original.mask_strides);
}

void make_strides_explicit(ImageView& image, LabelView* labels) {
  const auto resolve = [&](Dims& strides, Index pixel_bytes) {
    strides = resolve_strides(image.shape, strides, pixel_bytes);
  };
  resolve(image.strides, image.channels * size_of(image.type));
  resolve(image.mask_strides, 1);
  if (labels) resolve(labels->strides, 1);
}

bool is_sorted_by_stride(const ImageView& image) {
  return std::is_sorted(image.strides.begin(), image.strides.end(), has_larger_stride);
}

void sort_axes_by_stride(ImageView& image, LabelView* labels) {
  if (is_sorted_by_stride(image)) return;
  make_strides_explicit(image, labels);
  for (int sorted = 1; sorted < image.shape.size(); ++sorted) {
    for (int axis = sorted; axis && has_larger_stride(image.strides[axis], image.strides[axis - 1]);
         --axis) {
      for (Dims* dims : {&image.shape, &image.strides, &image.mask_strides}) {
        std::swap((*dims)[axis], (*dims)[axis - 1]);
      }
      if (labels) std::swap(labels->strides[axis], labels->strides[axis - 1]);
    }
  }
}

}  // namespace spectralcut
