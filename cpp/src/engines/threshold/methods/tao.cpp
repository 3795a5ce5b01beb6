// Pixels closer than 8 in one plane are joined by a Gaussian in gray and in space. The gray factor
// depends only on the two levels, so only the spatial one is summed over the pixels.
#include <algorithm>
#include <cmath>
#include <vector>

#include "analysis/histogram/level_key.hpp"
#include "core/compiler.hpp"
#include "engines/threshold/methods/interval_dp.hpp"
#include "engines/threshold/methods/methods.hpp"
#include "image/sample_types.hpp"

namespace spectralcut::engines::threshold {
namespace {

constexpr int kRadius = 8;
/// The widths of exp(-(distance / width)^2), in pixels and in standard deviations of intensity. Of
/// the values tried on labeled pages and nuclei, these had the best mean F1.
constexpr double kSpatialWidth = 2;
constexpr double kGrayWidth = 2;

constexpr Index kTileRows = 32;
constexpr Index kTileColumns = 512;
constexpr Index kPaddedColumns = kTileColumns + 2 * kRadius;

/// Spatial weights are integers, so their sums do not depend on the order of the threads.
using Weight = std::uint64_t;
constexpr double kUnitWeight = 1 << 16;

struct Neighbor {
  Index offset;
  Weight weight;
};

/// Lists the half of the disk that follows a pixel, so that each pair is visited once.
std::vector<Neighbor> list_forward_neighbors() {
  std::vector<Neighbor> neighbors;
  for (int y_offset = 0; y_offset < kRadius; ++y_offset) {
    for (int x_offset = y_offset ? -kRadius : 1; x_offset < kRadius; ++x_offset) {
      const int squared = y_offset * y_offset + x_offset * x_offset;
      if (squared >= kRadius * kRadius) continue;
      const double weight = kUnitWeight * precise_exp(-squared / (kSpatialWidth * kSpatialWidth));
      if (weight < 0.5) continue;
      neighbors.push_back(
          {y_offset * kPaddedColumns + x_offset, static_cast<Weight>(std::round(weight))});
    }
  }
  return neighbors;
}

/// Reads a run of pixels as node indices. Invalid pixels get the index `upper_keys.size()`.
template <class T>
void read_nodes(const GraySource& source, Index first, Index count,
                const std::vector<Key>& upper_keys, std::uint16_t* nodes) {
  GraySource::Buffers buffers;
  const auto [gray, valid] = source.read(first, count, buffers);
  for (Index i = 0; i < count; ++i) {
    const Key key = to_key(static_cast<const T*>(gray)[i]);
    const auto node =
        std::lower_bound(upper_keys.begin(), upper_keys.end() - 1, key) - upper_keys.begin();
    nodes[i] = static_cast<std::uint16_t>(valid && !valid[i] ? upper_keys.size() : node);
  }
}

/// Sums the spatial weights by pair of nodes, with an extra row and column for invalid pixels.
std::vector<Weight> sum_spatial_weights(const GraySource& source,
                                        const std::vector<Key>& upper_keys, int threads) {
  const Dims& shape = source.shape();
  const Index width = shape.empty() ? 1 : shape[shape.size() - 1];
  const Index height = shape.size() < 2 ? 1 : shape[shape.size() - 2];
  const Index tile_columns = divide_up(width, kTileColumns);
  const Index y_offset = divide_up(height, kTileRows);
  const Index tiles = shape.product() / (width * height) * y_offset * tile_columns;
  const auto stride = static_cast<Index>(upper_keys.size()) + 1;
  const int workers = count_workers(threads, tiles);
  const std::vector<Neighbor> neighbors = list_forward_neighbors();
  std::vector<Weight> sums(workers * stride * stride);
  parallel_for(tiles, workers, [&](Index tile, int worker) {
    const Index plane = tile / (tile_columns * y_offset);
    const Index top = tile / tile_columns % y_offset * kTileRows;
    const Index left = tile % tile_columns * kTileColumns;
    const Index rows = std::min(kTileRows, height - top);
    const Index from = std::max<Index>(left - kRadius, 0);
    const Index to = std::min(left + kTileColumns + kRadius, width);
    std::vector<std::uint16_t> nodes((rows + kRadius) * kPaddedColumns, stride - 1);
    for (Index row = 0; row < std::min(rows + kRadius, height - top); ++row) {
      visit_sample_type(source.type(), [&](auto zero) {
        read_nodes<decltype(zero)>(source, (plane * height + top + row) * width + from, to - from,
                                   upper_keys,
                                   &nodes[row * kPaddedColumns + kRadius + from - left]);
      });
    }
    const Index columns = std::min(kTileColumns, width - left);
    for (Index row = 0; row < rows; ++row) {
      const std::uint16_t* node = &nodes[row * kPaddedColumns + kRadius];
      for (const std::uint16_t* end = node + columns; node < end; ++node) {
        Weight* SPECTRALCUT_RESTRICT line = &sums[(worker * stride + *node) * stride];
        for (const Neighbor& neighbor : neighbors) line[node[neighbor.offset]] += neighbor.weight;
      }
    }
  });
  for (Index i = stride * stride; i < workers * stride * stride; ++i)
    sums[i % (stride * stride)] += sums[i];
  return sums;
}

/// The fraction of a class's weight that stays inside it. Ncut is the class count minus their sum.
struct AssociationGain {
  static constexpr bool kMonge = false;
  const double* integral;  ///< Entry (i, j) sums the weights of nodes below i and below j.
  const double* diagonal;  ///< The diagonal of `integral`.
  int stride;

  SPECTRALCUT_KERNEL double operator()(int first, int end) const {
    const double* all = integral + (stride - 1) * stride;
    return (diagonal[end] - 2 * integral[first * stride + end] + diagonal[first]) /
           (all[end] - all[first]);
  }
};

double compute_variance(const Levels& levels, Scratch& scratch) {
  const CumulativeMoments moments = accumulate_moments(levels, scratch);
  const double pixels = moments.count[levels.size];
  const double mean = moments.center + moments.sum[levels.size] / pixels;
  double squares = 0;
  for (int i = 0; i < levels.size; ++i) {
    squares += levels.count[i] * (levels.position[i] - mean) * (levels.position[i] - mean);
  }
  return squares / pixels;
}

}  // namespace

Cuts find_tao_cuts(const Levels& levels, int classes, const Histogram& histogram,
                   const GraySource& pixels, int threads, Scratch& scratch) {
  const Nodes nodes = pool_levels(levels, kByteLevels, scratch);
  std::vector<Key> upper_keys(nodes.size);
  for (int i = 0; i < nodes.size; ++i) upper_keys[i] = histogram.state.keys[nodes.start[i + 1] - 1];
  const std::vector<Weight> spatial = sum_spatial_weights(pixels, upper_keys, threads);

  const double squared_width = kGrayWidth * kGrayWidth * compute_variance(nodes, scratch);
  const int stride = nodes.size + 1;
  std::vector<double> integral(stride * stride);
  std::vector<double> diagonal(stride);
  for (int i = 0; i < nodes.size; ++i) {
    double row_sum = 0;
    for (int j = 0; j < nodes.size; ++j) {
      const double distance = nodes.position[i] - nodes.position[j];
      const auto pairs = static_cast<double>(spatial[i * stride + j] + spatial[j * stride + i]);
      row_sum += pairs / kUnitWeight * precise_exp(-distance * distance / squared_width);
      if (i == j) row_sum += nodes.count[i];  // each pixel is joined to itself
      integral[(i + 1) * stride + j + 1] = integral[i * stride + j + 1] + row_sum;
    }
    diagonal[i + 1] = integral[(i + 1) * stride + i + 1];
  }
  const AssociationGain gain{integral.data(), diagonal.data(), stride};
  return nodes.to_level_cuts(find_best_cuts(gain, nodes, classes, scratch));
}

}  // namespace spectralcut::engines::threshold
