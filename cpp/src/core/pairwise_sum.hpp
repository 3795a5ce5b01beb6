#pragma once

#include <cstddef>

#include "core/dispatch.hpp"

namespace spectralcut {

/// Sums `Count` values, a power of two, as a balanced tree, which keeps dependency chains short.
template <std::size_t Count>
SPECTRALCUT_KERNEL float sum_pairwise(const float* values) {
  if constexpr (Count == 1) {
    return values[0];
  } else {
    return sum_pairwise<Count / 2>(values) + sum_pairwise<Count / 2>(values + Count / 2);
  }
}

}  // namespace spectralcut
