// The terms of a graph cut on a pixel grid: a color codeword for each pixel, which selects its
// unary cost, and contrast-sensitive pairwise costs.
#pragma once

#include <array>
#include <cstdint>

#include "features/hierarchy/oversegmentation.hpp"
#include "graph/grid_cut.hpp"

namespace spectralcut::engines::select {

using Capacity = GridCut::Capacity;

inline constexpr float kCapacityPerLogOdds = 32;
/// Exceeds the sum of a node's edge capacities, so that it fixes the node's label.
inline constexpr Capacity kHardConstraint = 16'000;

using CodewordValues = std::array<float, kColorCodewords>;
using CodewordCapacities = std::array<Capacity, kColorCodewords>;

/// Returns the terminal capacity for each codeword. `prior` is in log odds.
inline CodewordCapacities to_capacities(const CodewordValues& log_ratios, float prior) {
  CodewordCapacities capacities{};
  for (std::size_t i = 0; i < kColorCodewords; ++i)
    capacities[i] = static_cast<Capacity>(kCapacityPerLogOdds * (log_ratios[i] + prior));
  return capacities;
}

/// Returns the capacities to each pixel's right neighbor in channel 0, and to its lower in 1.
Array<Capacity> compute_edge_capacities(const Array<float>& colors,
                                        const Array<std::uint8_t>& valid);

/// Returns the minimum cut of the pixels in `terminals.box()`, with 1 for the foreground. Positive
/// `terminals` favor the foreground.
Array<std::uint8_t> minimize_energy(const Array<Capacity>& terminals, const Array<Capacity>& edges,
                                    GridCut& solver, int threads);

}  // namespace spectralcut::engines::select
