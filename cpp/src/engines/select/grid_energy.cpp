#include "engines/select/grid_energy.hpp"

#include <algorithm>

#include "core/sampling.hpp"
#include "core/vector_math.hpp"
#include "image/tiles.hpp"

namespace spectralcut::engines::select {
namespace {

constexpr Index kSamples = 2048;
constexpr Index kChunkSize = 1024;
constexpr Index kTileLength = 96;
// The cost of cutting an edge in a uniform area, in log odds, and the fraction of it that remains
// at the highest contrast.
constexpr float kSmoothness = 5;
constexpr float kMinCostFraction = 0.05F;
// Far below the quantization of an 8-bit image. It avoids a division by zero on a constant one.
constexpr float kMinSquaredDifference = 0.01F;

/// Computes the edges from `count` pixels, at most kChunkSize, to those `offset` indices later.
SPECTRALCUT_KERNEL void compute_edge_chunk(const Array<float>& colors,
                                           const Array<std::uint8_t>& valid, Index first,
                                           Index count, Index offset, float squared_scale,
                                           Capacity* edges) {
  std::array<float, kChunkSize> squares{};
  for (int c = 0; c < colors.channel_count(); ++c) {
    const float* values = colors.data(c) + first;
#pragma omp simd
    for (Index i = 0; i < count; ++i) {
      const float difference = values[i + offset] - values[i];
      squares[i] += difference * difference;
    }
  }
  const std::uint8_t* flags = valid.data() + first;
  const float decay = -1 / squared_scale;
#pragma omp simd
  for (Index i = 0; i < count; ++i) {
    const float cost =
        kCapacityPerLogOdds * kSmoothness * (kMinCostFraction + fast_exp(squares[i] * decay));
    edges[first + i] =
        static_cast<Capacity>(static_cast<int>(cost) * (flags[i] & flags[i + offset]));
  }
}

/// Returns the mean squared color difference over a sample of the edges between valid pixels.
float compute_mean_contrast(const Array<float>& colors, const Array<std::uint8_t>& valid) {
  const Strata strata(valid.size(), kSamples);
  double sum = 0;
  double count = 0;
  for (Index i = 0; i < strata.size(); ++i) {
    const Index pixel = strata.sample_index(i);
    const Index neighbor = pixel + (i % 2 == 0 ? 1 : valid.width());
    if (neighbor >= valid.size() || !valid[pixel] || !valid[neighbor]) continue;
    for (int c = 0; c < colors.channel_count(); ++c) {
      const double difference = colors.data(c)[neighbor] - colors.data(c)[pixel];
      sum += difference * difference;
    }
    ++count;
  }
  return kMinSquaredDifference + static_cast<float>(sum / std::max(count, 1.0));
}

/// Pushes all the flow that stays within a tile, in parallel, and leaves the residual capacities in
/// `solver`. Its minimum cut is unchanged. `nodes` is its grid without the padding.
void saturate_tiles(GridCut& solver, const Box& nodes, int threads) {
  const auto get_plane = [](GridCut& grid, const Box& box, int index) {
    return ArrayView(index < 4 ? grid.links(index) : grid.terminals(), box.expanded({0, 1, 1}));
  };
  for_each_tile<GridCut>(nodes, {1, kTileLength, kTileLength}, {1, 1, 1}, threads,
                         [&](const Box& tile, GridCut& local) {
                           local.resize(tile.shape[1] + 2, tile.shape[2] + 2);
                           for (int i = 0; i < 5; ++i)
                             copy_box(get_plane(solver, nodes, i), tile, get_plane(local, tile, i));
                           local.solve();
                           for (int i = 0; i < 5; ++i)
                             copy_box(get_plane(local, tile, i), tile, get_plane(solver, nodes, i));
                         });
}

}  // namespace

Array<Capacity> compute_edge_capacities(const Array<float>& colors,
                                        const Array<std::uint8_t>& valid) {
  Array<Capacity> edges(valid.box(), 2, 0);
  const float squared_scale = 2 * compute_mean_contrast(colors, valid);
  for (Index first = 0; first < valid.size(); first += kChunkSize) {
    // The right edge of a row's last pixel wraps around, but no cut reads it.
    for (const int channel : {0, 1}) {
      const Index offset = channel == 0 ? 1 : valid.width();
      dispatch<compute_edge_chunk>(colors, valid, first,
                                   std::min(kChunkSize, valid.size() - offset - first), offset,
                                   squared_scale, edges.data(channel));
    }
  }
  return edges;
}

Array<std::uint8_t> minimize_energy(const Array<Capacity>& terminals, const Array<Capacity>& edges,
                                    GridCut& solver, int threads) {
  const Index width = terminals.width();
  const Index stride = width + 2;
  solver.resize(terminals.height() + 2, stride);
  parallel_chunks(terminals.height(), get_band_rows(width), threads,
                  [&](Index first, Index count, int) {
                    for (Index y = first; y < first + count; ++y) {
                      const Index node = (y + 1) * stride + 1;
                      const Capacity* right = edges.at(terminals.box().row_start(y));
                      const Capacity* down = right + edges.pixel_count();
                      std::copy_n(terminals.row(y), width, solver.terminals() + node);
                      std::copy_n(right, width, solver.links(GridCut::kRight) + node);
                      std::copy_n(right, width, solver.links(GridCut::kLeft) + node + 1);
                      std::copy_n(down, width, solver.links(GridCut::kDown) + node);
                      std::copy_n(down, width, solver.links(GridCut::kUp) + node + stride);
                    }
                  });
  if (count_workers(threads, terminals.size() / (kTileLength * kTileLength)) > 1)
    saturate_tiles(solver, terminals.box(), threads);
  const std::uint8_t* padded = solver.solve();
  Array<std::uint8_t> labels(terminals.box());
  for (Index y = 0; y < labels.height(); ++y)
    std::copy_n(padded + (y + 1) * stride + 1, width, labels.row(y));
  return labels;
}

}  // namespace spectralcut::engines::select
