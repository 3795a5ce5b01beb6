// Multiclass thresholding. Gray levels are the nodes of a graph with the affinities w_i w_j
// exp(-(x_i - x_j)^2 / 2 sigma^2), and the cuts maximize the average association: the sum over the
// classes A of assoc(A, A) / w(A). With w the counts and sigma infinite, that is Otsu's criterion.
// A finite sigma prevents distant levels from taking a class, and a cost on cuts through dense
// levels prevents a tall peak from being split.
#include <utility>

#include "core/compiler.hpp"
#include "engines/threshold/association/default_method.hpp"
#include "engines/threshold/methods/interval_dp.hpp"
#include "engines/threshold/methods/methods.hpp"

namespace spectralcut::engines::threshold {
namespace {

/// Sigma is this many standard deviations of the nodes, divided by max(classes, 4).
constexpr double kWidth = 1.4;
/// The density at a cut is measured within this fraction of that width.
constexpr double kDensityRadius = 0.15;
/// The cost of a cut at the highest density, as a fraction of the mean class weight.
constexpr double kCutCost = 0.75;
/// The mean of a tail class is closer to the cut than this many of its neighbor's deviations.
constexpr double kTailClassDistance = 0.75;
/// Cuts replace others only if their valley ratio is below this, and below this multiple of theirs.
constexpr double kMaxValleyRatio = 0.9;
/// The densities in that ratio are measured within this fraction of the range of the nodes.
constexpr double kValleyRadius = 1.0 / 64;

/// assoc(A, A) / w(A) for every interval A of nodes.
struct AverageAssociation {
  const double* within;  ///< assoc(A, A), in the row of A's first node and the column of its end.
  const double* weight_below;
  int stride;

  SPECTRALCUT_KERNEL double operator()(int first, int end) const {
    return within[first * stride + end] / (weight_below[end] - weight_below[first]);
  }
};

/// Each row of the table is the next one, plus the edges of one more node.
SPECTRALCUT_KERNEL void sum_associations(const double* position, const double* weight, int size,
                                         double sigma, double* within) {
  const double scale = std::sqrt(kLog2E / 2) / sigma;
  const int stride = size + 1;
  for (int first = size - 1; first >= 0; --first) {
    double* SPECTRALCUT_RESTRICT row = within + first * stride;
#pragma omp simd
    for (int last = first + 1; last < size; ++last) {
      const auto distance = static_cast<float>((position[last] - position[first]) * scale);
      row[last + 1] = 2 * weight[first] * weight[last] * fast_exp2(-distance * distance);
    }
    double edges = row[first + 1] = weight[first] * weight[first];
    for (int end = first + 2; end <= size; ++end) {
      edges += row[end];
      row[end] = edges + row[stride + end];
    }
  }
}

/// Builds the graph on `nodes`. The weights are the counts to the power 7/8.
AverageAssociation build_association(const Levels& nodes, double deviations, Scratch& scratch) {
  const int size = nodes.size;
  const double* position = nodes.position;
  auto* weight = scratch.allocate<double>(size);
  auto* weight_below = scratch.allocate<double>(size + 1);
  weight_below[0] = 0;
  for (int i = 0; i < size; ++i) {
    weight[i] = nodes.count[i] / std::sqrt(fourth_root(nodes.count[i]));
    weight_below[i + 1] = weight_below[i] + weight[i];
  }
  const double sigma = deviations * compute_mean_and_deviation(position, weight, size).second;
  auto* within = scratch.allocate<double>(Index{size} * (size + 1));
  dispatch<sum_associations>(position, weight, size, sigma > 0 ? sigma : 1, within);
  return {within, weight_below, size + 1};
}

/// Returns the cost of each cut between `nodes`, scaled to a maximum of `max_cost`.
const double* compute_cut_costs(const Distribution& levels, const Nodes& nodes, double deviations,
                                double max_cost, Scratch& scratch) {
  const double radius = kDensityRadius * deviations *
                        compute_mean_and_deviation(nodes.position, nodes.count, nodes.size).second;
  auto* costs = scratch.allocate<double>(nodes.size + 1);
  costs[0] = costs[nodes.size] = 0;
  for (int cut = 1; cut < nodes.size; ++cut) {
    const double at = levels.boundary_position(nodes.start[cut]);
    costs[cut] = std::sqrt(levels.density_between(at - radius, at + radius));
  }
  const double scale = max_cost / *std::max_element(costs, costs + nodes.size);
  for (int cut = 1; cut < nodes.size; ++cut) costs[cut] *= scale;
  return costs;
}

struct PenalizedAssociation {
  static constexpr bool kMonge = false;
  AverageAssociation association;
  const double* cost;
  double cost_scale;

  SPECTRALCUT_KERNEL double operator()(int first, int end) const {
    return association(first, end) - cost_scale * cost[end];
  }
};

/// Whether some class is only the tail of a larger neighbor: its mean is close to their cut.
bool has_tail_class(const Distribution& levels, const Nodes& nodes, const Cuts& cuts) {
  const auto boundary = [&](int i) { return i < 0 ? 0 : i < cuts.size ? cuts.at[i] : nodes.size; };
  const auto pixels_below = [&](int i) { return levels.pixels_below(nodes.start[boundary(i)]); };
  const auto class_below = [&](int i) {
    const int first = boundary(i - 1);
    return compute_mean_and_deviation(nodes.position + first, nodes.count + first,
                                      boundary(i) - first);
  };
  for (int i = 0; i < cuts.size; ++i) {
    auto small = class_below(i);
    auto large = class_below(i + 1);
    if (2 * pixels_below(i) > pixels_below(i - 1) + pixels_below(i + 1)) std::swap(small, large);
    if (std::abs(small.first - levels.boundary_position(nodes.start[cuts.at[i]])) <
        kTailClassDistance * large.second)
      return true;
  }
  return false;
}

/// Returns the largest ratio of the density at a cut to the lower peak of its two classes. One
/// standard error is added, so that the chance peaks of a sparse tail do not count.
double compute_valley_ratio(const Distribution& levels, const Nodes& nodes, const Cuts& cuts) {
  const double radius = kValleyRadius * (nodes.span() - nodes.position[0]);
  const auto count_near = [&](double at) {
    return levels.rank_at(at + radius) - levels.rank_at(at - radius);
  };
  const auto find_peak = [&](int k) {
    double peak = 0;
    for (int i = k > 0 ? cuts.at[k - 1] : 0; i < (k < cuts.size ? cuts.at[k] : nodes.size); ++i)
      peak = std::max(peak, count_near(nodes.position[i]));
    return peak;
  };
  double ratio = 0;
  double upper_peak = find_peak(0);
  for (int i = 0; i < cuts.size; ++i) {
    const double lower_peak = std::exchange(upper_peak, find_peak(i + 1));
    const double peak = std::min(lower_peak, upper_peak);
    const double valley = count_near(levels.boundary_position(nodes.start[cuts.at[i]]));
    ratio = std::max(ratio, (valley + std::sqrt(peak + valley)) / peak);
  }
  return ratio;
}

/// The association may divide a dominant peak or its blurred edges instead of separating small
/// peaks. Otsu's cuts replace such `cuts` if they lie in deeper valleys. They are computed from the
/// counts, and then from their square roots, which favor small peaks.
Cuts prefer_valley_cuts(const Distribution& levels, const Nodes& nodes, const Cuts& cuts,
                        Scratch& scratch) {
  double limit = kMaxValleyRatio * std::min(1.0, compute_valley_ratio(levels, nodes, cuts));
  Cuts best = cuts;
  auto* roots = scratch.allocate<double>(nodes.size);
  std::transform(nodes.count, nodes.count + nodes.size, roots,
                 [](double count) { return std::sqrt(count); });
  Nodes weighted = nodes;
  for (const double* weights : {nodes.count, static_cast<const double*>(roots)}) {
    weighted.count = weights;
    const Cuts candidate = find_otsu_cuts(weighted, cuts.size + 1, scratch);
    const double ratio = compute_valley_ratio(levels, nodes, candidate);
    if (ratio >= limit) continue;
    best = candidate;
    limit = kMaxValleyRatio * ratio;
  }
  return best;
}

}  // namespace

Cuts find_multiclass_cuts(const Distribution& levels, int classes, Scratch& scratch) {
  const int width_divisor = std::max(classes, 4);
  const Nodes nodes = build_graph_nodes(
      levels, std::min(kDensityBins / 4 * width_divisor, kByteLevels), classes, scratch);
  const double deviations = kWidth / width_divisor;
  const auto association = build_association(nodes, deviations, scratch);
  const double max_cost = kCutCost * association.weight_below[nodes.size] / classes;
  PenalizedAssociation gain{association,
                            compute_cut_costs(levels, nodes, deviations, max_cost, scratch), 1};
  Cuts cuts = find_best_cuts(gain, nodes, classes, scratch);
  // If there are fewer modes than classes, the cost moves the surplus cuts into the tails.
  for (int retry = 0; retry < 2 && has_tail_class(levels, nodes, cuts); ++retry) {
    gain.cost_scale *= 2.0 / 3;
    cuts = find_best_cuts(gain, nodes, classes, scratch);
  }
  return nodes.to_level_cuts(prefer_valley_cuts(levels, nodes, cuts, scratch));
}

}  // namespace spectralcut::engines::threshold
