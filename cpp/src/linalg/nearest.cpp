// The distance loops of k-means. Each runs across points, so sums do not depend on vector width.
#include <algorithm>
#include <array>

#include "core/vector_math.hpp"
#include "linalg/kmeans.hpp"

namespace spectralcut::linalg {
namespace {

constexpr std::size_t kBlockSize = 32;
constexpr std::size_t kMinPackedDims = 8;
constexpr std::size_t kMaxPackedDims = 256;

template <std::size_t Width>
SPECTRALCUT_KERNEL std::array<float, Width> compute_block_distances(PlanarPoints points,
                                                                    std::size_t first,
                                                                    const float* center) {
  // Starting from the first coordinate, not from zeros, avoids a slow memset in every block.
  std::array<float, Width> sums;
  SPECTRALCUT_LANES(Width)
  for (std::size_t i = 0; i < Width; ++i) {
    const float difference = points.data[first + i] - center[0];
    sums[i] = difference * difference;
  }
  for (std::size_t d = 1; d < points.dims; ++d) {
    const float* plane = points.plane(d) + first;
    const float coordinate = center[d];
    SPECTRALCUT_LANES(Width)
    for (std::size_t i = 0; i < Width; ++i) {
      const float difference = plane[i] - coordinate;
      sums[i] += difference * difference;
    }
  }
  return sums;
}

template <std::size_t Width>
SPECTRALCUT_KERNEL void find_block_nearest(PlanarPoints points, std::size_t first,
                                           const FloatMatrix& centers, std::int32_t* labels,
                                           float* distances) {
  std::array<float, Width> best = compute_block_distances<Width>(points, first, centers.row(0));
  std::array<std::int32_t, Width> nearest{};
  for (std::size_t c = 1; c < centers.rows(); ++c) {
    const std::array<float, Width> sums =
        compute_block_distances<Width>(points, first, centers.row(c));
    const auto label = static_cast<std::int32_t>(c);
    SPECTRALCUT_LANES(Width)
    for (std::size_t i = 0; i < Width; ++i) {
      const std::int32_t closer = -static_cast<std::int32_t>(sums[i] < best[i]);
      nearest[i] = (label & closer) | (nearest[i] & ~closer);
      best[i] = simd_min(sums[i], best[i]);
    }
  }
  std::copy(nearest.begin(), nearest.end(), labels + first);
  if (distances != nullptr) std::copy(best.begin(), best.end(), distances + first);
}

/// Adds the squared differences in `Dims` coordinates from `first` on; the first pass overwrites.
template <std::size_t Dims, bool Overwrite>
SPECTRALCUT_KERNEL void add_squares(PlanarPoints points, const float* center, std::size_t first,
                                    float* distances) {
  const float* planes = points.plane(first);
  std::array<float, Dims> coordinates;
  std::copy_n(center + first, Dims, coordinates.begin());
#pragma omp simd
  for (std::size_t i = 0; i < points.count; ++i) {
    float sum = Overwrite ? -0.0F : distances[i];  // the compiler may drop an addition to -0
    SPECTRALCUT_UNROLL(4)
    for (std::size_t d = 0; d < Dims; ++d) {
      const float difference = planes[d * points.stride + i] - coordinates[d];
      sum += difference * difference;
    }
    distances[i] = sum;
  }
}

SPECTRALCUT_KERNEL void distances_kernel(PlanarPoints points, const float* center,
                                         float* distances) {
  const std::size_t leading = (points.dims - 1) % 4 + 1;
  if (leading == 1) add_squares<1, true>(points, center, 0, distances);
  if (leading == 2) add_squares<2, true>(points, center, 0, distances);
  if (leading == 3) add_squares<3, true>(points, center, 0, distances);
  if (leading == 4) add_squares<4, true>(points, center, 0, distances);
  for (std::size_t d = leading; d < points.dims; d += 4)
    add_squares<4, false>(points, center, d, distances);
}

/// The last block overlaps the one before it rather than running short.
SPECTRALCUT_KERNEL void nearest_kernel(PlanarPoints points, const FloatMatrix* centers,
                                       std::int32_t* labels, float* distances) {
  if (points.count < kBlockSize) {
    for (std::size_t i = 0; i < points.count; ++i)
      find_block_nearest<1>(points, i, *centers, labels, distances);
    return;
  }
  // Every center rereads the block. A packed copy stays in the L1 cache, whereas planes that are
  // a power of two apart would evict each other.
  alignas(64) std::array<float, kMaxPackedDims * kBlockSize> packed;
  for (std::size_t i = 0; i < points.count; i += kBlockSize) {
    const std::size_t first = std::min(i, points.count - kBlockSize);
    PlanarPoints block = points.slice(first, kBlockSize);
    if (points.dims >= kMinPackedDims && points.dims <= kMaxPackedDims) {
      for (std::size_t d = 0; d < points.dims; ++d) {
        const float* plane = block.plane(d);
#pragma omp simd
        for (std::size_t j = 0; j < kBlockSize; ++j) packed[d * kBlockSize + j] = plane[j];
      }
      block = {packed.data(), kBlockSize, points.dims, kBlockSize};
    }
    find_block_nearest<kBlockSize>(block, 0, *centers, labels + first,
                                   distances != nullptr ? distances + first : nullptr);
  }
}

}  // namespace

void compute_squared_distances(PlanarPoints points, const float* center, float* distances) {
  if (points.dims > 0) return dispatch<distances_kernel>(points, center, distances);
  std::fill_n(distances, points.count, 0.0F);
}

void find_nearest_centers(PlanarPoints points, const FloatMatrix& centers, std::int32_t* labels,
                          float* distances) {
  if (points.dims > 0) return dispatch<nearest_kernel>(points, &centers, labels, distances);
  std::fill_n(labels, points.count, 0);
  if (distances != nullptr) std::fill_n(distances, points.count, 0.0F);
}

}  // namespace spectralcut::linalg
