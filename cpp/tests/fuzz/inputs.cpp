#include "inputs.hpp"

#include <algorithm>
#include <climits>
#include <cmath>
#include <cstring>
#include <limits>

#include "core/random.hpp"
#include "core/vector_math.hpp"
#include "image/sample_types.hpp"

namespace spectralcut::fuzz {
namespace {

constexpr double kInfinity = std::numeric_limits<double>::infinity();

Dims choose_shape(FuzzInput& input, int axes) {
  // Rarely, enough pixels for several tasks and for the paths that only large images take.
  const double pixels = input.one_in(48) ? 400'000 : input.choose_from({600, 40, 5000});
  const double mean_length = std::pow(pixels, 1.0 / std::max(axes, 1));
  Dims shape;
  for (int axis = 0; axis < axes; ++axis) {
    const double length = mean_length * (64 + input.uniform_index(192)) / 128;
    shape.push_back(input.one_in(12) ? input.choose_from({1, 2, 3, 1, 0}) : std::lround(length));
  }
  return shape;
}

/// Saturates, as a conversion out of range would be undefined.
void store(double value, PixelType type, std::uint8_t* address) {
  if (type == PixelType::float16) {  // any bits will do
    const auto bits = static_cast<std::uint16_t>(floor_to<std::int32_t>(value * 64).value_or(-1));
    std::memcpy(address, &bits, sizeof bits);
    return;
  }
  visit_sample_type(type, [&](auto zero) {
    using T = decltype(zero);
    T sample = floor_to<T>(value).value_or(std::numeric_limits<T>::lowest());
    if (std::is_floating_point_v<T> && !std::isfinite(value)) sample = static_cast<T>(value);
    std::memcpy(address, &sample, sizeof sample);
  });
}

/// Sets strides in either order of axes, with gaps, reversals and repeats. Returns the bytes
/// spanned, and sets `start` to the first pixel's offset.
Index choose_strides(FuzzInput& input, const Dims& shape, Index pixel_bytes, Dims& strides,
                     Index& start) {
  const bool is_packed = !input.one_in(2);
  const bool column_major = !is_packed && input.one_in(3);
  strides = shape;
  start = 0;
  Index span = pixel_bytes;
  for (int i = 0; i < shape.size(); ++i) {
    const int axis = column_major ? i : shape.size() - 1 - i;
    const Index step =
        is_packed ? span : input.choose_from<Index>({span, span, -span, span + 1, 2 * span, 0});
    const Index extent = step * std::max<Index>(shape[axis] - 1, 0);
    strides[axis] = step;
    start -= std::min<Index>(extent, 0);
    span += std::abs(extent);
  }
  return span;
}

}  // namespace

int FuzzInput::choose_integer(int low, int high) {
  return one_in(32) ? choose_from({0, -1, 1, 255, INT_MAX, INT_MIN})
                    : low + uniform_index(high - low + 1);
}

double FuzzInput::choose_number(double typical) {
  if (one_in(16))
    return choose_from<double>({0, -1, 1e-300, 1e-30, 1e30, 1e308, -1e308, kInfinity, NAN});
  return typical * choose_from({1.0, 0.5, 2.0, 0.01, 100.0});
}

std::vector<double> generate_values(FuzzInput& input, Index count) {
  Random random(input.uniform_index(256));
  const bool raw = input.one_in(12);
  const Index steps = input.choose_from({3, 1, 2, 7, 200});
  const double noise = input.choose_from({0.2, 0.0, 0.0, 3.0});
  const double scale =
      input.one_in(4) ? input.choose_number(1e4) : input.choose_from({40.0, 1.0, 0.25});
  const double offset = input.one_in(6) ? -input.choose_number(1e3) : 0;
  std::vector<double> values(count);
  for (Index i = 0; i < count; ++i) {
    const Index step = i * steps / count;
    values[i] = raw ? bit_cast<double>(random.bits())
                    : offset + scale * (static_cast<double>(step) + noise * random.uniform());
  }
  for (int outlier_count = input.choose_from({0, 0, 0, 1, 5}); outlier_count > 0 && count > 0;
       --outlier_count) {
    values[random.uniform_index(count)] =
        input.choose_from<double>({1e9, -1e9, 1e300, -1e300, 0, NAN, kInfinity});
  }
  return values;
}

Image::Image(FuzzInput& input, int min_axes, int max_axes) {
  view_.shape = choose_shape(
      input, input.one_in(2) ? min_axes + input.uniform_index(max_axes - min_axes + 1) : 2);
  view_.type = input.one_in(3) ? PixelType::uint8 : static_cast<PixelType>(input.uniform_index(12));
  view_.swapped_bytes = input.one_in(12);
  view_.channels = input.choose_from({1, 1, 1, 1, 3, 3, 2, 9});
  view_.rgb = view_.channels == 3 && !input.one_in(8);
  const Index size = size_of(view_.type);
  view_.channel_stride = size;
  const bool alpha = input.one_in(12);
  if (alpha) view_.alpha_offset = view_.channels * size;

  Index start = 0;
  const Index span =
      choose_strides(input, view_.shape, (view_.channels + alpha) * size, view_.strides, start);
  const Index misalignment = input.one_in(8);
  bytes_.resize(misalignment + span);
  Index offset = misalignment;
  for (const double value : generate_values(input, span / size)) {
    store(value, view_.type, &bytes_[offset]);
    offset += size;
  }
  view_.data = &bytes_[misalignment + start];

  if (input.one_in(4)) {
    mask_.resize(choose_strides(input, view_.shape, 1, view_.mask_strides, start));
    Random random(input.uniform_index(256));
    const double valid_fraction = input.choose_from({0.9, 0.5, 0.01});
    const bool speckled = input.one_in(2);
    for (std::size_t i = 0; i < mask_.size(); ++i) {
      const double draw =
          speckled ? random.uniform() : static_cast<double>(i) / static_cast<double>(mask_.size());
      mask_[i] = draw < valid_fraction ? 1 + random.uniform_index(255) : 0;
    }
    view_.mask = &mask_[start];
  }
  if (input.one_in(8)) view_.ignore = input.one_in(2) ? input.choose_number(40) : 0;
}

}  // namespace spectralcut::fuzz
