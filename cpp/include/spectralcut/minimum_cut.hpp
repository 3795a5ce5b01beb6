// An exact minimum cut between a source and a sink, on a grid of pixels.
#pragma once

#include <cstdint>
#include <vector>

#include "spectralcut/image_view.hpp"

namespace spectralcut {

/// The maximum capacity of an edge: its sum with the reverse edge's must fit in 16 bits.
inline constexpr std::int16_t kMaxLinkCapacity = 16'383;

/// Returns 1 for each node on the source's side; of all minimum cuts, this side is the smallest.
///
/// `terminals` has a value for each node, row-major: the capacity from the source if positive, and
/// to the sink if negative. `links` has four such planes, with the capacities to the neighbor on
/// the right, below, on the left and above. Edges that leave the grid are ignored.
std::vector<std::uint8_t> minimum_cut(Index rows, Index columns,
                                      const std::vector<std::int16_t>& terminals,
                                      const std::vector<std::int16_t>& links);

}  // namespace spectralcut
