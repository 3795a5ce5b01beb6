#include "engines/segment/spectral/variogram.hpp"

#include <cmath>

#include "analysis/noise/noise_level.hpp"
#include "core/sampling.hpp"

namespace spectralcut::engines::segment {
namespace {

constexpr Index kWindowCount = 48;
/// By the number of axes, for about 150 pixels per window.
constexpr Index kWindowLengths[] = {1, 149, 13, 6};
/// One pair in this many is sampled. It should be coprime to the windows' lengths.
constexpr Index kPairStride = 5;

/// Tries up to `attempts` positions in `patch`, and appends the windows with a valid pixel.
void read_windows(const PatchReader& patch, Index attempts, std::vector<AppearanceGrid>& windows) {
  const Index3 shape = make_margin(3, kWindowLengths[count_nonsingleton_axes(patch.pixels.shape)]);
  const Box positions = patch.pixels.downscaled(shape);
  const std::size_t max_size = windows.size() + 4 * kWindowCount;
  for (const Index i :
       draw_stratified_sample<Index>(count_elements(positions.shape), attempts, 0)) {
    Box box{positions.row_start(i / positions.shape[2]), {1, 1, 1}};
    box.first[2] += i % positions.shape[2];
    AppearanceGrid window = patch.read_pixels(box.upscaled(shape).intersected(patch.pixels));
    if (std::count(window.valid.begin(), window.valid.end(), 1) > 0)
      windows.push_back(std::move(window));
    if (windows.size() == max_size) return;
    poll_interrupt();
  }
}

/// Appends a sample of the differences in `channel` between valid pixels that are `lag` apart along
/// an axis.
void append_differences(const AppearanceGrid& window, int channel, Index lag,
                        Vector<float>& differences) {
  const auto& [values, valid] = window;
  const float* x = values.data(channel);
  const Index count = values.pixel_count();
  for (int axis = 0; axis < 3; ++axis) {
    const Index stride = compute_strides(values.shape())[axis];
    const Index period = stride * values.shape()[axis], offset = stride * lag;
    for (Index start = 0; start < count && offset < period; start += period) {
      const Index end = start + period - offset;
      for (Index i = divide_up(start, kPairStride) * kPairStride; i < end; i += kPairStride) {
        if (valid[i] && valid[i + offset]) differences.push_back(x[i + offset] - x[i]);
      }
    }
  }
}

/// Adds the semivariance at lag 1 and the noise variance of `channel` to `variogram`.
void add_lag_1(const std::vector<AppearanceGrid>& windows, int channel, Variogram& variogram) {
  Vector<float> differences;
  std::size_t pair_count = 0;
  for (const AppearanceGrid& window : windows) {
    const std::size_t start = differences.size();
    append_differences(window, channel, 1, differences);
    pair_count += differences.size() - start;
    // A constant background would hide the noise of the objects from a robust estimate.
    const float* x = window.values.data(channel);
    if (std::equal(x + 1, x + window.values.pixel_count(), x)) differences.resize(start);
  }
  if (differences.empty()) return;
  variogram.semivariance_1 +=
      std::inner_product(differences.begin(), differences.end(), differences.begin(), 0.0) /
      static_cast<double>(2 * pair_count);
  variogram.noise_variance +=
      std::pow(estimate_deviation(differences.data(), static_cast<Index>(differences.size())), 2) /
      2;
}

/// Invalid pixels are zero, so they add nothing to the sums.
double compute_variance(const std::vector<AppearanceGrid>& windows, int channel) {
  double count = 0.0, sum = 0.0, squares = 0.0;
  for (const auto& [values, valid] : windows) {
    count += std::accumulate(valid.begin(), valid.end(), 0);
    std::for_each_n(values.data(channel), values.pixel_count(), [&](double x) {
      sum += x;
      squares += x * x;
    });
  }
  return std::max(squares - sum * sum / count, 0.0) / std::max(count - 1, 1.0);
}

double compute_mean(const Vector<float>& values) {
  return std::accumulate(values.begin(), values.end(), 0.0) / static_cast<double>(values.size());
}

}  // namespace

Variogram sample_variogram(const std::vector<Patch>& patches, Index pixels_per_valid,
                           const Preprocessing& preprocessing) {
  const auto patch_count = static_cast<Index>(patches.size());
  std::vector<AppearanceGrid> windows;
  for (Index count = kWindowCount * pixels_per_valid; windows.empty(); count *= 16) {
    for (const Index i : draw_stratified_sample<Index>(patch_count, 2 * count, 0))
      read_windows({patches[i], preprocessing}, divide_up(count, patch_count), windows);
  }
  Variogram variogram;
  Vector<float> squares(1);  // At lag 2, summed over the channels.
  for (int c = 0; c < preprocessing.channel_count(); ++c) {
    variogram.total_variance += compute_variance(windows, c);
    add_lag_1(windows, c, variogram);
    Vector<float> differences;
    for (const AppearanceGrid& window : windows) append_differences(window, c, 2, differences);
    squares.resize(std::max(squares.size(), differences.size()));
    for (std::size_t i = 0; i < differences.size(); ++i)
      squares[i] += differences[i] * differences[i];
  }
  variogram.semivariance_2 = compute_mean(squares) / 2;
  for (float& square : squares) square = std::sqrt(square);
  // A constant background lowers the means, so that the noise of the objects would pass for edges.
  variogram.semivariance_1 = std::max(variogram.semivariance_1, variogram.noise_variance);
  variogram.mean_distance_2 = std::max(compute_mean(squares), std::sqrt(variogram.noise_variance));
  return variogram;
}

}  // namespace spectralcut::engines::segment
