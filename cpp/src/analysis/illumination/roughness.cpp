#include "analysis/illumination/roughness.hpp"

#include "analysis/illumination/evidence.hpp"
#include "analysis/illumination/grid.hpp"
#include "analysis/noise/noise_level.hpp"
#include "core/vector_math.hpp"

namespace spectralcut {
namespace {

/// A second difference is structure above kNoiseQuartiles lower quartiles (3.8 standard deviations
/// of Gaussian noise) and, for noiseless images, above kMinRelativeCurvature times the maximum.
constexpr double kNoiseQuartiles = 12;
constexpr double kMinRelativeCurvature = 1.0 / 32;

/// Folds the second differences of the rows [first, end) of `grid`. With `kIsMaximum`
/// it takes their maximum, and otherwise sums their excess over `floor`. NaN is skipped.
template <bool kIsMaximum>
SPECTRALCUT_KERNEL double fold_second_differences(ArrayView<const double> grid, Index first,
                                                  Index end, double floor) {
  std::array<double, 8> lanes{};  // These keep the order of the additions the same on every CPU.
  const auto lane_count = static_cast<Index>(lanes.size());
  const auto fold = [floor](double total, double difference) SPECTRALCUT_KERNEL_LAMBDA {
    return kIsMaximum ? simd_max(difference, total) : total + simd_max(difference - floor, 0.0);
  };
  const auto fold_run = [&](const double* blocks, Index count,
                            Index step) SPECTRALCUT_KERNEL_LAMBDA {
    Index i = 0;
    for (; i + lane_count <= count; i += lane_count) {
#pragma omp simd
      for (Index lane = 0; lane < lane_count; ++lane)
        lanes[lane] = fold(lanes[lane], second_difference(blocks + i + lane, step));
    }
    double rest = 0;
    for (; i < count; ++i) rest = fold(rest, second_difference(blocks + i, step));
    return rest;
  };
  double rest = 0;
  const auto add = [&](double value) { rest = kIsMaximum ? simd_max(rest, value) : rest + value; };
  for (Index row = first, y = first % grid.height(); row < end; ++row) {
    add(fold_run(grid.row(row) + 1, grid.width() - 2, 1));
    if (y > 0 && y + 1 < grid.height()) add(fold_run(grid.row(row), grid.width(), grid.width()));
    if (++y == grid.height()) y = 0;
  }
  for (const double lane : lanes) add(lane);
  return rest;
}

}  // namespace

double estimate_noise_floor(const Array<double>& grid, int threads) {
  const Index width = grid.width();
  Vector<double> sample;
  sample.reserve(2 * kQuantileSamples);
  const auto add = [&](Index block, Index step, Index position, Index length) {
    if (position == 0 || position + 1 == length) return;
    const double difference = second_difference(&grid[block], step);
    if (!std::isnan(difference)) sample.push_back(difference);
  };
  const Index stride = 2 * (grid.size() / kQuantileSamples) + 1;
  for (Index row = 0, x = 0; row < grid.box().rows(); ++row, x -= width) {
    for (const Index y = row % grid.height(); x < width; x += stride) {
      add(row * width + x, 1, x, width);
      add(row * width + x, width, y, grid.height());
    }
  }
  if (sample.empty()) return 0;
  const auto count = static_cast<Index>(sample.size());
  double floor = kNoiseQuartiles * select_magnitude(sample.data(), count, count / 4);
  for (const double maximum : map_bands(grid.box(), threads, [&](Index first, Index end) {
         return dispatch<fold_second_differences<true>>(grid, first, end, 0.0);
       }))
    floor = std::max(floor, kMinRelativeCurvature * maximum);
  return floor;
}

double measure_roughness(const Array<double>& grid, double floor, int threads) {
  return sum_bands(grid.box(), threads, [&](Index first, Index end) {
    return std::array{dispatch<fold_second_differences<false>>(grid, first, end, floor)};
  })[0];
}

double measure_asymmetry(const Array<double>& grid, double unit, int threads) {
  const double scale = unit > 0 ? 1 / unit : 0;
  const auto [signed_sum,
              absolute_sum] = sum_bands(grid.box(), threads, [&](Index first, Index end) {
    ExtremumSums sums;
    const auto add_run = [&](const double* blocks, Index count, Index step) {
      for (Index i = 0; i < count; ++i)
        sums.add<3>((blocks[i - step] - blocks[i]) * scale, (blocks[i + step] - blocks[i]) * scale);
    };
    for (Index row = first; row < end; ++row) {
      add_run(grid.row(row) + 1, grid.width() - 2, 1);
      if (const Index y = row % grid.height(); y > 0 && y + 1 < grid.height())
        add_run(grid.row(row), grid.width(), grid.width());
    }
    return std::array{sums.signed_sum, sums.absolute_sum};
  });
  return ExtremumSums{signed_sum, absolute_sum}.get_asymmetry();
}

bool is_low_frequency(const Array<double>& grid) {
  const Index x_offset = grid.width() / 6;
  const Index y_offset = grid.height() / 6;
  double curvature = 0;
  double slope = 0;
  for (Index plane = 0; plane < grid.depth(); ++plane) {
    for (Index y = y_offset; y < grid.height() - y_offset; y += y_offset / 4 + 1) {
      for (Index x = x_offset; x < grid.width() - x_offset; x += x_offset / 4 + 1) {
        const double* block = grid.at({plane, y, 0}) + x;
        for (const Index step : {x_offset, y_offset * grid.width()}) {
          curvature += second_difference(block, step);
          slope += std::abs(block[step] - block[-step]);
        }
      }
    }
  }
  return 3 * curvature < 2 * slope;
}

}  // namespace spectralcut
