#include "filters/reconstruction.hpp"

#include <atomic>

#include "core/parallel.hpp"
#include "core/vector_math.hpp"

namespace spectralcut {
namespace {

using Byte = std::uint8_t;

/// Lowers `marker` to `neighbors` as far as `mask` allows.
SPECTRALCUT_KERNEL void propagate_row(const Byte* neighbors, const Byte* mask, Index count,
                                      Byte* marker) {
#pragma omp simd
  for (Index i = 0; i < count; ++i)
    marker[i] = simd_max(mask[i], simd_min(marker[i], neighbors[i]));
}

/// Whether a horizontal neighbor can lower a pixel of the row.
SPECTRALCUT_KERNEL bool can_propagate(const Byte* mask, const Byte* marker, Index count) {
  Byte found = 0;
#pragma omp simd reduction(| : found)
  for (Index i = 1; i < count; ++i) {
    found |= simd_max(mask[i], marker[i - 1]) < marker[i] ? 1 : 0;
    found |= simd_max(mask[i - 1], marker[i]) < marker[i - 1] ? 1 : 0;
  }
  return found != 0;
}

/// Propagates along a row in both directions, which are independent dependency chains that the CPU
/// overlaps.
void sweep_row(const Byte* mask, Index count, Byte* marker) {
  Byte left = marker[0];
  Byte right = marker[count - 1];
  for (Index x = 1, mirrored = count - 2; x < count; ++x, --mirrored) {
    marker[x] = left = simd_max(mask[x], simd_min(marker[x], left));
    marker[mirrored] = right = simd_max(mask[mirrored], simd_min(marker[mirrored], right));
  }
}

}  // namespace

void reconstruct_by_erosion(ArrayView<const Byte> mask, ArrayView<Byte> marker, int max_iterations,
                            int threads) {
  const Index width = mask.width();
  const Index rows_per_task = divide_up(1 << 14, width);
  std::atomic<bool> has_changed{true};
  for (int iteration = 0; iteration < max_iterations && has_changed; ++iteration) {
    poll_interrupt();
    for (Index y = 1; y < mask.height(); ++y)
      dispatch<propagate_row>(marker.row(y - 1), mask.row(y), width, marker.row(y));
    for (Index y = mask.height() - 2; y >= 0; --y)
      dispatch<propagate_row>(marker.row(y + 1), mask.row(y), width, marker.row(y));
    has_changed = false;
    parallel_chunks(mask.height(), rows_per_task, threads, [&](Index top, Index count, int) {
      for (Index y = top; y < top + count; ++y) {
        if (!dispatch<can_propagate>(mask.row(y), marker.row(y), width)) continue;
        has_changed.store(true, std::memory_order_relaxed);
        sweep_row(mask.row(y), width, marker.row(y));
      }
    });
  }
}

}  // namespace spectralcut
