#include "filters/read_gray.hpp"

#include <limits>

#include "core/vector_math.hpp"
#include "image/sample_types.hpp"

namespace spectralcut {
namespace {

template <class T>
SPECTRALCUT_KERNEL void convert_to_float(const T* samples, const std::uint8_t* valid, Index count,
                                         IntensityMap map, float* output) {
  using Real = std::conditional_t<(sizeof(T) <= 2 || std::is_same_v<T, float>), float, double>;
  constexpr Real kMaxMagnitude = 1e18F;
  const auto origin = static_cast<Real>(map.origin);
  const auto scale = static_cast<Real>(map.scale);
#pragma omp simd
  for (Index i = 0; i < count; ++i) {
    const Real value = (static_cast<Real>(samples[i]) - origin) * scale;
    output[i] = static_cast<float>(simd_min(simd_max(value, -kMaxMagnitude), kMaxMagnitude));
  }
  if (!valid) return;
#pragma omp simd
  for (Index i = 0; i < count; ++i)
    output[i] = valid[i] ? output[i] : std::numeric_limits<float>::quiet_NaN();
}

}  // namespace

void convert_run(const GraySource::Run& run, PixelType type, Index count, const IntensityMap& map,
                 float* output) {
  visit_sample_type(type, [&](auto zero) {
    using T = decltype(zero);
    dispatch<convert_to_float<T>>(static_cast<const T*>(run.gray), run.valid, count, map, output);
  });
}

void read_gray(const GraySource& source, const IntensityMap& map, ArrayView<float> output) {
  const Box image{{}, to_index3(source.shape())};
  // Whole rows are contiguous in `source`, so several are read at once.
  const Index rows_per_span = output.width() == image.shape[2] ? output.height() : 1;
  const Index span_length = rows_per_span * output.width();
  GraySource::Buffers buffers;
  for (Index row = 0; row < output.box().rows(); row += rows_per_span) {
    const Index first = image.index_of(output.box().row_start(row));
    for (Index offset = 0; offset < span_length; offset += GraySource::kRun) {
      const Index count = std::min(GraySource::kRun, span_length - offset);
      convert_run(source.read(first + offset, count, buffers), source.type(), count, map,
                  output.row(row) + offset);
    }
  }
}

ImageView view_as_image(ArrayView<const float> array, const Box& box) {
  return {array.at(box.first),
          {box.shape[0], box.shape[1], box.shape[2]},
          packed_strides({array.depth(), array.height(), array.width()}, sizeof(float))};
}

}  // namespace spectralcut
