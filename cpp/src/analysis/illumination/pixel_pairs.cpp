#include "analysis/illumination/pixel_pairs.hpp"

#include <array>
#include <cmath>

#include "analysis/illumination/evidence.hpp"
#include "analysis/illumination/grid.hpp"
#include "core/vector_math.hpp"

namespace spectralcut {
namespace {

/// The lag of a pair, at most a sixth of the axis: longer than an object's surface texture, and
/// short enough for the illumination to be nearly constant.
constexpr Index kLag = 16;
/// The pair count also grows with the square root of the pixel count.
constexpr Index kMinPairs = 256;
constexpr int kBins = 32;

/// Returns the 2nd and 98th percentiles of a sample of `values`, which excludes hot pixels.
std::pair<double, double> get_robust_range(const Vector<double>& values) {
  return estimate_quantiles<kMinPairs>(values, 0.02);
}

}  // namespace

PixelPairs::PixelPairs(const GraySource& image, const BlockLayout& layout, int threads)
    : image_(image), layout_(layout) {
  const Index width = layout.x.pixels;
  const Index height = layout.y.pixels;
  const Index pixels = image.shape().product();
  const Strata strata(pixels, kMinPairs + static_cast<Index>(3 * std::sqrt(pixels)));
  levels_.resize(2 * strata.size(), NAN);
  block_indices_.resize(levels_.size());
  const auto read = [&](Index index, Index z, Index y, Index x) {
    // The division keeps all differences from overflowing.
    levels_[index] = image.read_intensity((z * height + y) * width + x).value_or(NAN) / 4;
    block_indices_[index] =
        (layout.z.block_of(z) * layout.y.blocks() + layout.y.block_of(y)) * layout.x.blocks() +
        layout.x.block_of(x);
  };
  const Index x_offset = std::min(kLag, width / 6);
  const Index y_offset = std::min(kLag, height / 6);
  parallel_chunks(strata.size(), kMinPairs, threads, [&](Index first, Index count, int) {
    for (Index i = first; i < first + count; ++i) {
      const Index pixel = strata.sample_index(i);
      const Index z = pixel / width / height;
      const Index y = pixel / width % height;
      const Index x = pixel % width;
      const bool is_vertical = i % 2 == 1 && y_offset > 0;
      if (is_vertical ? y + y_offset >= height : x + x_offset >= width) continue;
      read(2 * i, z, y, x);
      is_vertical ? read(2 * i + 1, z, y + y_offset, x) : read(2 * i + 1, z, y, x + x_offset);
    }
  });
  std::size_t size = 0;
  for (std::size_t i = 0; i < levels_.size(); i += 2) {
    if (std::isnan(levels_[i] + levels_[i + 1])) continue;
    for (const std::size_t j : {i, i + 1}) {
      levels_[size] = levels_[j];
      block_indices_[size++] = block_indices_[j];
    }
  }
  levels_.resize(size);
  if (levels_.empty()) return;
  differences_.reserve(size / 2);
  const auto [low, high] = get_robust_range(levels_);
  unit_ = high > low ? 1 / (high - low) : 0;
  for (std::size_t i = 0; i < levels_.size(); i += 2) {
    differences_.push_back(
        (std::clamp(levels_[i + 1], low, high) - std::clamp(levels_[i], low, high)) * unit_);
  }
}

Vector<double> PixelPairs::subtract(const Array<double>& background) const {
  Vector<double> flattened(levels_.size());
  for (std::size_t i = 0; i < flattened.size(); ++i)
    flattened[i] = levels_[i] - background[block_indices_[i]] / 4;
  return flattened;
}

ClassStatistics PixelPairs::measure_classes(const Array<double>& background) const {
  if (levels_.empty()) return {};
  const Vector<double> flattened = subtract(background);
  const auto [low, high] = std::minmax_element(flattened.begin(), flattened.end());
  const double range = *high - *low;
  if (!std::isnormal(range)) return {};
  BinnedMoments moments{};
  double sum = 0;
  double squares = 0;
  for (const double level : flattened) {
    const double value = (level - *low) / range;
    add_value(moments, value);
    sum += value;
    squares += value * value;
  }
  const auto count = static_cast<double>(flattened.size());
  const double variance = (squares - sum * sum / count) / count;
  const auto get_gain = [&](double fraction, double between) {
    return fraction * precise_log(fraction) + (1 - fraction) * precise_log(1 - fraction) -
           precise_log(std::max(1 - between / variance, 1e-6)) / 2;
  };
  return {range * std::sqrt(variance), maximize_over_thresholds(moments, get_gain)};
}

double PixelPairs::measure_asymmetry() const {
  const Index width = layout_.x.pixels;
  const Index height = layout_.y.pixels;
  const Strata strata(image_.shape().product(), static_cast<Index>(levels_.size()));
  ExtremumSums sums;
  for (Index i = 0; i < strata.size(); ++i) {
    const Index pixel = strata.sample_index(i);
    const bool is_vertical = i % 2 == 1;
    const Index position = is_vertical ? pixel / width % height : pixel % width;
    const Index lag = divide_up(3 * (is_vertical ? layout_.y : layout_.x).size, 4);
    if (position < lag || position + lag >= (is_vertical ? height : width)) continue;
    const auto read = [&](Index step) {
      const Index index = pixel + step * lag * (is_vertical ? width : 1);
      return image_.read_intensity(index).value_or(NAN) / 4 * unit_;
    };
    const double center = read(0);
    const double before = read(-1) - center;
    const double after = read(1) - center;
    if (std::isfinite(before + after)) sums.add<2>(before, after);
  }
  return sums.get_asymmetry();
}

double PixelPairs::score_edges(const Array<double>& background) const {
  if (differences_.empty()) return 0;
  const Vector<double> flattened = subtract(background);
  const auto [low, high] = get_robust_range(flattened);
  if (!(high > low)) return 0;
  const auto bin = [&, low = low, high = high](std::size_t i) {
    return static_cast<int>((std::clamp(flattened[i], low, high) - low) / (high - low) *
                            (kBins - 1));
  };
  // A pair is separated by every threshold between its two bins. These are the changes at each bin.
  std::array<double, kBins> difference_changes{};
  std::array<double, kBins> count_changes{};
  double squares = 0;
  for (std::size_t pair = 0; pair < differences_.size(); ++pair) {
    const int from = bin(2 * pair);
    const int to = bin(2 * pair + 1);
    difference_changes[from] += differences_[pair];
    difference_changes[to] -= differences_[pair];
    ++count_changes[std::min(from, to)];
    --count_changes[std::max(from, to)];
    squares += differences_[pair] * differences_[pair];
  }
  double best = 0;
  double difference = 0;
  double count = 0;
  for (int cut = 0; cut < kBins; ++cut) {
    difference += difference_changes[cut];
    count += count_changes[cut];
    if (count > 0 && squares > 0)
      best = std::max(best, difference * difference / (count * squares));
  }
  return best;
}

}  // namespace spectralcut
