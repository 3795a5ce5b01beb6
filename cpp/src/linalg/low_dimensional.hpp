// Nearest-center search for points with few coordinates, such as colors.
#pragma once

#include <array>
#include <cstdint>
#include <limits>

#include "core/vector_math.hpp"
#include "linalg/kmeans.hpp"

namespace spectralcut::linalg {

/// The number of points that `find_nearest_in_subset` labels in one call.
inline constexpr std::size_t kPointBatch = 16;

/// The `count` rows of `centers` whose indices are listed in `rows`.
struct CenterSubset {
  const FloatMatrix& centers;
  const std::int32_t* rows;
  std::size_t count;
};

template <class DimCount>
SPECTRALCUT_KERNEL void find_nearest_in_subset(PlanarPoints points, DimCount dims,
                                               std::size_t first, const CenterSubset& subset,
                                               std::int32_t* labels) {
  // Non-negative floats compare like their bit patterns, and integer comparisons can use more
  // execution ports.
  std::array<std::int32_t, kPointBatch> min_bits;
  std::array<std::int32_t, kPointBatch> nearest;
  SPECTRALCUT_LANES(kPointBatch)
  for (std::size_t i = 0; i < kPointBatch; ++i) {
    min_bits[i] = std::numeric_limits<std::int32_t>::max();
    nearest[i] = 0;
  }
  for (std::size_t k = 0; k < subset.count; ++k) {
    const std::int32_t row = subset.rows[k];
    const float* center = subset.centers.data() + row * std::size_t{dims};
    std::array<float, kPointBatch> sums;
    SPECTRALCUT_LANES(kPointBatch)
    for (std::size_t i = 0; i < kPointBatch; ++i) sums[i] = -0.0F;  // -0 + x compiles to x
    for (std::size_t d = 0; d < dims; ++d) {
      const float* plane = points.plane(d) + first;
      const float coordinate = center[d];
      SPECTRALCUT_LANES(kPointBatch)
      for (std::size_t i = 0; i < kPointBatch; ++i) {
        sums[i] += (plane[i] - coordinate) * (plane[i] - coordinate);
      }
    }
    SPECTRALCUT_LANES(kPointBatch)
    for (std::size_t i = 0; i < kPointBatch; ++i) {
      const auto bits = bit_cast<std::int32_t>(sums[i]);
      nearest[i] = bits < min_bits[i] ? row : nearest[i];
      min_bits[i] = simd_min(bits, min_bits[i]);
    }
  }
  SPECTRALCUT_LANES(kPointBatch)
  for (std::size_t i = 0; i < kPointBatch; ++i) labels[i] = nearest[i];
}

/// Writes to `labels` the nearest center in `subset` for the kPointBatch points that start at
/// `first`; the earliest wins a tie. With 3 or 5 dimensions (a color, with or without a position)
/// the points stay in registers, which is twice as fast as `find_nearest_centers`.
SPECTRALCUT_KERNEL void find_nearest_in_subset(PlanarPoints points, std::size_t first,
                                               const CenterSubset& subset, std::int32_t* labels) {
  using Three = std::integral_constant<std::size_t, 3>;
  using Five = std::integral_constant<std::size_t, 5>;
  if (points.dims == Three()) return find_nearest_in_subset(points, Three(), first, subset, labels);
  if (points.dims == Five()) return find_nearest_in_subset(points, Five(), first, subset, labels);
  find_nearest_in_subset(points, points.dims, first, subset, labels);
}

}  // namespace spectralcut::linalg
