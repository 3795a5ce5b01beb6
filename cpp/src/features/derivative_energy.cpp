#include "features/derivative_energy.hpp"

#include <cmath>

#include "core/vector_math.hpp"
#include "filters/gaussian.hpp"
#include "filters/resample.hpp"

namespace spectralcut {
namespace {

using Input = ArrayView<const float>;

constexpr int kDerivativeCount = 3;

/// Writes the absolute x, y and xy central differences of row `y`, with the border replicated, to
/// `output`. The three rows are `stride` apart.
SPECTRALCUT_KERNEL void differentiate_row(const Input& input, Index y, float* output,
                                          Index stride) {
  const float* above = input.clamped_row(y - 1);
  const float* row = input.row(y);
  const float* below = input.clamped_row(y + 1);
  const auto differentiate = [=](Index x, Index left, Index right) SPECTRALCUT_KERNEL_LAMBDA {
    output[x] = std::abs(row[right] - row[left]) / 2;
    output[stride + x] = std::abs(below[x] - above[x]) / 2;
    output[2 * stride + x] =
        std::abs(below[right] - below[left] - (above[right] - above[left])) / 2;
  };
  const Index last = input.width() - 1;
  differentiate(0, 0, simd_min<Index>(1, last));
#pragma omp simd
  for (Index x = 1; x < last; ++x) differentiate(x, x - 1, x + 1);
  differentiate(last, simd_max<Index>(last - 1, 0), last);
}

/// Writes the derivatives of `input`, averaged over blocks of 2 x 2, to row `y` of each channel of
/// `output`. `scratch` has two rows of an even width for each, which avoids a full-size temporary.
SPECTRALCUT_KERNEL void pool_derivatives(const Input& input, Index y, const Array<float>& scratch,
                                         const Array<float>& output) {
  for (const Index i : {0, 1}) {
    differentiate_row(input, simd_min(2 * y + i, input.height() - 1), scratch.row(i),
                      scratch.pixel_count());
  }
  for (int c = 0; c < kDerivativeCount; ++c) {
    float* upper = scratch.data(c);
    float* lower = upper + scratch.width();
    for (float* row : {upper, lower}) row[scratch.width() - 1] = row[input.width() - 1];
    float* means = output.channel(c).row(y);
    const Index width = output.width();
#pragma omp simd
    for (Index x = 0; x < width; ++x)
      means[x] = (upper[2 * x] + lower[2 * x] + (upper[2 * x + 1] + lower[2 * x + 1])) / 4;
  }
}

SPECTRALCUT_KERNEL void take_logarithm(float* values, Index count) {
  constexpr float kEnergyFloor = 0.3F;  // in Lab units per pixel
#pragma omp simd
  for (Index i = 0; i < count; ++i) values[i] = fast_log(kEnergyFloor + values[i]);
}

}  // namespace

Array<float> compute_derivative_energies(Input lightness) {
  const Box box = lightness.box().downscaled({1, 2, 2});
  const Spacing sigmas{0, 0.99, 0.99};  // one pixel, rounded down to a kernel of seven taps
  Array<float> energies(box, 2 * kDerivativeCount);
  const Array<float> responses(box, kDerivativeCount);
  const auto smooth_responses = [&](int scale) {
    for (int c = 0; c < kDerivativeCount; ++c)
      smooth_gaussian(responses.channel(c), sigmas, energies.channel(2 * c + scale));
  };
  const Array<float> scratch(make_box_2d(2, 2 * box.shape[2]), kDerivativeCount);
  for (Index y = 0; y < box.shape[1]; ++y)
    dispatch<pool_derivatives>(lightness, y, scratch, responses);
  smooth_responses(0);

  const Array<float> coarse(box);
  downsample_mean(lightness, {1, 2, 2}, responses.channel(0));
  smooth_gaussian(responses.channel(0), sigmas, coarse);
  for (Index y = 0; y < box.shape[1]; ++y)
    dispatch<differentiate_row>(Input(coarse), y, responses.row(y), responses.pixel_count());
  smooth_responses(1);
  dispatch<take_logarithm>(energies.data(), energies.size());
  return energies;
}

}  // namespace spectralcut
