// Greedy k-means++: each new center is the best of a few points drawn in proportion to their weight
// times their squared distance from the centers so far.
#include <algorithm>
#include <array>
#include <limits>

#include "core/dispatch.hpp"
#include "core/parallel.hpp"
#include "core/random.hpp"
#include "linalg/kmeans.hpp"

namespace spectralcut::linalg {
namespace {

// A draw searches the groups' totals and then one group, not every point.
constexpr std::size_t kGroupSize = 128;
constexpr std::size_t kLanes = 16;

/// The cost of each point under a set of centers, padded with zeros to whole groups.
struct Costs {
  explicit Costs(std::size_t count)
      : groups((count + kGroupSize - 1) / kGroupSize), points(groups.size(), kGroupSize) {}

  std::vector<double> groups;
  FloatMatrix points;
  double total = 0.0;
};

/// Turns the squared distances in `costs` into min(weight distance, ceiling), and totals them.
SPECTRALCUT_KERNEL void update_costs_kernel(Costs* costs, const float* weights,
                                            const float* ceilings) {
  double total = 0.0;
  for (std::size_t group = 0; group < costs->groups.size(); ++group) {
    std::array<float, kLanes> sums{};
    for (std::size_t first = group * kGroupSize; first < (group + 1) * kGroupSize;
         first += kLanes) {
      float* points = costs->points.data() + first;
      SPECTRALCUT_LANES(kLanes)
      for (std::size_t i = 0; i < kLanes; ++i) {
        const float cost = weights[first + i] * points[i];
        const float ceiling = ceilings[first + i];
        points[i] = cost < ceiling ? cost : ceiling;
        sums[i] += points[i];
      }
    }
    std::array<float, 4> folded{};
#pragma omp simd
    for (std::size_t i = 0; i < 4; ++i)
      folded[i] = (sums[i] + sums[i + 8]) + (sums[i + 4] + sums[i + 12]);
    costs->groups[group] = (folded[0] + folded[2]) + (folded[1] + folded[3]);
    total += costs->groups[group];
  }
  costs->total = total;
}

/// Returns the index of the positive entry at which the cumulative sum exceeds `remaining`.
/// Rounding cannot select a zero entry.
template <class T>
std::size_t search_cumulative_sum(const T* entries, std::size_t count, double& remaining) {
  std::size_t chosen = 0;
  for (std::size_t i = 0; i < count; ++i) {
    if (entries[i] <= 0) continue;
    chosen = i;
    if (remaining < entries[i]) break;
    remaining -= entries[i];
  }
  return chosen;
}

std::size_t draw_point(const Costs& costs, Random& random) {
  double remaining = random.uniform() * costs.total;
  const std::size_t first =
      kGroupSize * search_cumulative_sum(costs.groups.data(), costs.groups.size(), remaining);
  return first + search_cumulative_sum(costs.points.data() + first, kGroupSize, remaining);
}

}  // namespace

std::vector<std::size_t> choose_seed_points(PlanarPoints points, const float* weights,
                                            std::size_t count, std::uint64_t seed, int trials) {
  Costs current(points.count);
  Costs candidate(points.count);
  Costs best(points.count);
  FloatMatrix padded_weights(current.groups.size(), kGroupSize);
  for (std::size_t i = 0; i < points.count; ++i)
    padded_weights.data()[i] = weights != nullptr ? weights[i] : 1.0F;

  // The first point is drawn by weight alone.
  const FloatMatrix unbounded(current.groups.size(), kGroupSize,
                              std::numeric_limits<float>::infinity());
  std::fill_n(current.points.data(), points.count, 1.0F);
  dispatch<update_costs_kernel>(&current, padded_weights.data(), unbounded.data());

  Random random(seed);
  std::vector<std::size_t> chosen;
  std::vector<float> center(points.dims);
  while (chosen.size() < count && current.total > 0.0) {
    poll_interrupt();
    const bool first = chosen.empty();
    chosen.emplace_back();
    for (int trial = 0; trial < (first ? 1 : trials); ++trial) {
      const std::size_t index = draw_point(current, random);
      for (std::size_t d = 0; d < points.dims; ++d) center[d] = points.plane(d)[index];
      compute_squared_distances(points, center.data(), candidate.points.data());
      dispatch<update_costs_kernel>(&candidate, padded_weights.data(),
                                    first ? unbounded.data() : current.points.data());
      if (trial == 0 || candidate.total < best.total) {
        std::swap(best, candidate);
        chosen.back() = index;
      }
    }
    std::swap(current, best);
  }
  return chosen;
}

}  // namespace spectralcut::linalg
