#pragma once

#include "core/vector_math.hpp"
#include "spectralcut/index.hpp"

namespace spectralcut {

/// Replaces each value by the maximum or minimum of the `window` values that start there and lie
/// `stride` apart. Each pass doubles the length that is covered.
template <bool kMaximum, class T>
SPECTRALCUT_KERNEL void apply_sliding_extreme(T* values, Index size, Index window, Index stride) {
  for (Index covered = 1; covered < window; covered *= 2) {
    const Index shift = simd_min(covered, window - covered) * stride;
#pragma omp simd
    for (Index i = 0; i < size - shift; ++i) {
      values[i] = kMaximum ? simd_max(values[i], values[i + shift])
                           : simd_min(values[i], values[i + shift]);
    }
  }
}

}  // namespace spectralcut
