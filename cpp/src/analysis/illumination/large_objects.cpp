#include "analysis/illumination/large_objects.hpp"

#include <array>
#include <cmath>
#include <numeric>

#include "analysis/illumination/evidence.hpp"
#include "analysis/illumination/grid.hpp"
#include "core/vector_math.hpp"
#include "image/tiles.hpp"

namespace spectralcut {
namespace {

/// The fraction of the variance that one threshold must explain, by `Polarity`. The bright dome
/// of vignetting reaches 0.8.
constexpr std::array<double, 2> kMinSeparability{0.8, 0.85};

/// Takes the running maxima of the two channels of `maxima` down and up the columns of `strip`, and
/// writes `sign` times the minimum of all four.
SPECTRALCUT_KERNEL void close_strip(ArrayView<const double> maxima, Box strip, double sign,
                                    double* running, ArrayView<double> output) {
  const auto [depth, height, width] = strip.shape;
  for (Index pass = 0; pass < 2 * depth; ++pass) {
    const bool is_upward = pass % 2 == 1;
    std::fill_n(running, 2 * width, -HUGE_VAL);
    for (Index i = 0; i < height; ++i) {
      const Index3 start{strip.first[0] + pass / 2, is_upward ? height - 1 - i : i, strip.first[2]};
      const double* left = maxima.at(start, 0);
      const double* right = maxima.at(start, 1);
      double* row = output.at(start);
      const auto close = [&, width = width](Index x) SPECTRALCUT_KERNEL_LAMBDA {
        running[x] = simd_max(running[x], left[x]);
        running[width + x] = simd_max(running[width + x], right[x]);
        return simd_min(running[x], running[width + x]);
      };
      if (is_upward) {
        for (Index x = 0; x < width; ++x) row[x] = sign * simd_min(row[x], close(x));
      } else {
        for (Index x = 0; x < width; ++x) row[x] = close(x);
      }
    }
  }
}

/// A closing of `sign` * `grid` with an unlimited box is the minimum, over the four quadrants at a
/// block, of the maximum within the quadrant.
Array<double> close_planes(const Array<double>& grid, double sign, int threads) {
  const auto [depth, height, width] = grid.shape();
  Array<double> maxima(grid.box(), 2);  // along each row, from the left and from the right
  parallel_chunks(depth * height, divide_up(kBlocksPerTask, width), threads,
                  [&, width = width](Index first, Index count, int) {
                    for (Index row = first; row < first + count; ++row) {
                      const double* blocks = grid.row(row);
                      double* left = maxima.row(row);
                      double* right = left + grid.size();
                      double from_left = -HUGE_VAL;
                      double from_right = -HUGE_VAL;
                      for (Index x = 0, mirrored = width - 1; x < width; ++x, --mirrored) {
                        left[x] = from_left = simd_max(from_left, sign * blocks[x]);
                        right[mirrored] = from_right =
                            simd_max(from_right, sign * blocks[mirrored]);
                      }
                    }
                  });
  Array<double> closed(grid.box());
  const Index3 strip_shape{divide_up(kBlocksPerTask, height * width), height,
                           32 * divide_up(kBlocksPerTask, 32 * height)};
  for_each_tile<Vector<double>>(
      grid.box(), strip_shape, {1, 1, 8}, threads, [&](const Box& strip, Vector<double>& running) {
        running.resize(2 * strip.shape[2]);
        dispatch<close_strip>(maxima, strip, sign, running.data(), ArrayView<double>(closed));
      });
  return closed;
}

/// Returns the greatest between-class variance of `get_depth(block)`, which is in [0, 1].
template <class GetDepth>
double compute_between_class_variance(const Box& grid, const GetDepth& get_depth, int threads) {
  const BinnedMoments moments = sum_bands(grid, threads, [&](Index first_row, Index end_row) {
    BinnedMoments sums{};
    for (Index i = first_row * grid.shape[2]; i < end_row * grid.shape[2]; ++i)
      add_value(sums, get_depth(i));
    return sums;
  });
  return maximize_over_thresholds(moments, [](double, double variance) { return variance; });
}

/// Returns `get_value(block)` for the first and the last row and column of each plane.
template <class GetValue>
Vector<double> get_border(const Box& grid, const GetValue& get_value) {
  const auto [depth, height, width] = grid.shape;
  Vector<double> border;
  border.reserve(2 * depth * (height + width));
  for (Index row = 0; row < depth * height; ++row) {
    const Index y = row % height;
    const Index step = y == 0 || y == height - 1 ? 1 : std::max<Index>(width - 1, 1);
    for (Index x = 0; x < width; x += step) border.push_back(get_value(row * width + x));
  }
  return border;
}

}  // namespace

double get_border_median(const Array<double>& means) {
  return estimate_quantiles(get_border(means.box(), [&](Index i) { return means[i]; }), 0.5).first;
}

LargeObjects find_large_objects(const Array<double>& means, const Array<double>& smoothed,
                                Polarity polarity, int threads) {
  const double sign = polarity == Polarity::dark ? 1 : -1;
  const Box& grid = means.box();
  const Index width = means.width();
  LargeObjects result{close_planes(smoothed, sign, threads)};
  // Differences are halved and divided by `unit`, so that their squares are in range.
  const auto subtract = [sign](double a, double b) { return sign * (a / 2 - b / 2); };
  const auto maxima = map_bands(grid, threads, [&](Index first_row, Index end_row) {
    double maximum = 0;
    for (Index i = first_row * width; i < end_row * width; ++i)
      maximum = simd_max(maximum, subtract(result.background[i], means[i]));
    return maximum;
  });
  const double unit = *std::max_element(maxima.begin(), maxima.end());
  if (!std::isnormal(unit)) return result;
  const double scale = 1 / unit;
  const auto get_depth = [&](Index i) {
    return subtract(result.background[i], smoothed[i]) * scale;
  };
  const double border = get_border_median(means);
  const auto [large_sum, large_squares, small_sum, small_squares, border_contrast] =
      sum_bands(grid, threads, [&](Index first_row, Index end_row) {
        std::array<double, 5> sums{};
        for (Index i = first_row * width; i < end_row * width; ++i) {
          const double large = get_depth(i);
          const double small = subtract(smoothed[i], means[i]) * scale;
          sums = {sums[0] + large, sums[1] + large * large, sums[2] + small,
                  sums[3] + small * small, sums[4] + large * subtract(border, smoothed[i]) * scale};
        }
        return sums;
      });
  const auto count = static_cast<double>(means.size());
  const auto get_variance = [](double size, double sum, double squares) {
    return std::max(squares - sum * sum / size, 0.0) / size;
  };
  const double large_variance = get_variance(count, large_sum, large_squares);
  result.deviation = unit * std::sqrt(large_variance);
  result.small_deviation = unit * std::sqrt(get_variance(count, small_sum, small_squares));
  // The gaps between objects of the other polarity are at the level of the border, and a shadow
  // extends to the border.
  if (4 * border_contrast <= large_squares) return result;
  const Vector<double> border_depths = get_border(grid, get_depth);
  const double border_depth = std::accumulate(border_depths.begin(), border_depths.end(), 0.0) /
                              static_cast<double>(border_depths.size());
  const double mean_depth = large_sum / count;
  if (border_depth >= 0.4 * mean_depth ||
      compute_between_class_variance(grid, get_depth, threads) <=
          kMinSeparability.at(static_cast<int>(polarity)) * large_variance)
    return result;
  const auto [outer_count, outer_sum, outer_squares] =
      sum_bands(grid, threads, [&](Index first_row, Index end_row) {
        std::array<double, 3> sums{};
        for (Index i = first_row * width; i < end_row * width; ++i) {
          if (get_depth(i) > mean_depth) continue;
          const double small = subtract(smoothed[i], means[i]) * scale;
          sums = {sums[0] + 1, sums[1] + small, sums[2] + small * small};
        }
        return sums;
      });
  result.outer_deviation = unit * std::sqrt(get_variance(outer_count, outer_sum, outer_squares));
  return result;
}

}  // namespace spectralcut
