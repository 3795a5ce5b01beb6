#pragma once

#include <cstddef>

namespace spectralcut::linalg {

/// Returns the squared Euclidean distance between two points of `dims` coordinates. Its linkage is
/// internal, so that each caller's setting for fused multiply-adds applies.
static inline float squared_distance(const float* a, const float* b, std::size_t dims) {
  float sum = 0;
  for (std::size_t d = 0; d < dims; ++d) sum += (a[d] - b[d]) * (a[d] - b[d]);
  return sum;
}

}  // namespace spectralcut::linalg
