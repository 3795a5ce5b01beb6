#include "linalg/multigrid.hpp"

#include <algorithm>
#include <numeric>

#include "core/parallel.hpp"

namespace spectralcut::linalg {
namespace {

// A level with this many times fewer edges than the finer one is visited twice.
constexpr std::size_t kMinCoarseningRatio = 3;
// A group is weakly coupled if less than this fraction of its members' degree leaves it.
constexpr double kWeakCouplingFraction = 0.1;
constexpr double kDamping = 0.8;
// sigma lies this fraction of the target interval's width below it.
constexpr double kMargin = 0.1;
// A direction that retains less than this fraction of its energy depends on the previous one.
constexpr double kMinIndependentFraction = 1e-10;
constexpr Index kEdgesPerTask = 1 << 15;

template <class Row>
SPECTRALCUT_KERNEL void rows_kernel(std::size_t count, Row row) {
  for (std::size_t i = 0; i < count; ++i) row(i);
}

template <class Row>
void for_each_row(std::size_t count, Row row) {
  dispatch<rows_kernel<Row>>(count, row);
}

/// Sums differences rather than subtracting two sums, which would lose the weak edges.
template <class Finish>
SPECTRALCUT_KERNEL void laplacian_kernel(const CsrGraph& graph, const double* potential,
                                         const Quad* x, std::size_t first, std::size_t last,
                                         Finish finish) {
  const std::int32_t* neighbors = graph.neighbors.data();
  const double* weights = graph.weights.data();
  for (std::size_t i = first; i < last; ++i) {
    const Quad center = x[i];
    Quad sum = potential[i] * center;
    for (std::size_t edge = graph.starts[i]; edge < graph.starts[i + 1]; ++edge)
      sum = sum + weights[edge] * (center - x[neighbors[edge]]);
    finish(i, sum);
  }
}

/// Calls `finish(i, row i of (Laplacian + potential) x)` for each node, on any thread.
template <class Finish>
void apply_laplacian(const CsrGraph& graph, const std::vector<double>& potential, const Panel& x,
                     int threads, Finish finish) {
  const auto nodes = static_cast<Index>(graph.node_count());
  const Index chunk = divide_up(nodes, static_cast<Index>(graph.edge_count()) / kEdgesPerTask + 1);
  parallel_chunks(nodes, chunk, threads, [&](Index first, Index count, int) {
    dispatch<laplacian_kernel<Finish>>(graph, potential.data(), x.data(), first, first + count,
                                       finish);
  });
}

SPECTRALCUT_KERNEL Quad dot_kernel(const Panel& a, const Panel& b) {
  Quad sum;
  for (std::size_t i = 0; i < a.size(); ++i) sum = sum + a[i] * b[i];
  return sum;
}

Quad dot(const Panel& a, const Panel& b) { return dispatch<dot_kernel>(a, b); }

bool has_shrunk(const CsrGraph& coarse, const CsrGraph& fine) {
  return coarse.edge_count() * kMinCoarseningRatio <= fine.edge_count();
}

std::vector<double> sum_by_group(const std::vector<double>& values,
                                 const Vector<std::int32_t>& groups, std::size_t count) {
  std::vector<double> sums(count, 0.0);
  for (std::size_t i = 0; i < groups.size(); ++i) sums[groups[i]] += values[i];
  return sums;
}

bool has_weakly_coupled_group(const CsrGraph& coarse, const Vector<std::int32_t>& groups,
                              const std::vector<double>& fine_degrees) {
  const std::vector<double> outward = compute_degrees(coarse);
  const std::vector<double> totals = sum_by_group(fine_degrees, groups, coarse.node_count());
  for (std::size_t i = 0; i < totals.size(); ++i) {
    if (outward[i] < kWeakCouplingFraction * totals[i]) return true;
  }
  return false;
}

/// Returns a / b in each lane, or 0 where b <= `min_divisor`.
Quad divide_safely(const Quad& a, const Quad& b, const Quad& min_divisor = {}) {
  Quad result;
  for (std::size_t lane = 0; lane < kPanelWidth; ++lane)
    result[lane] = b[lane] > min_divisor[lane] ? a[lane] / b[lane] : 0.0;
  return result;
}

}  // namespace

Multigrid::Multigrid(const CsrGraph& graph, double mu, int threads)
    : threads_(threads), levels_(1) {
  Level& finest = levels_[0];
  finest.graph = &graph;
  finest.masses = finest.degrees = compute_degrees(graph);
  finest.potential.assign(graph.node_count(), mu);
  for (double& mass : finest.masses) mass += mu;
  while (levels_.back().graph->node_count() > 1) add_level();
}

void Multigrid::add_level() {
  Level& fine = levels_.back();
  fine.groups = aggregate_nodes(*fine.graph);
  CsrGraph graph = contract_groups(*fine.graph, fine.groups);
  // A level that has hardly shrunk is skipped, unless a weakly coupled group needs its smoother.
  while (!has_shrunk(graph, *fine.graph) &&
         !has_weakly_coupled_group(graph, fine.groups, fine.degrees)) {
    const Vector<std::int32_t> larger = aggregate_nodes(graph);
    for (std::int32_t& group : fine.groups) group = larger[group];
    graph = contract_groups(graph, larger);
  }
  const std::size_t nodes = graph.node_count();
  Level coarse;
  coarse.degrees = compute_degrees(graph);
  coarse.graph = &coarse_graphs_.emplace_back(std::move(graph));
  coarse.masses = sum_by_group(fine.masses, fine.groups, nodes);
  coarse.potential = sum_by_group(fine.potential, fine.groups, nodes);
  coarse.first = coarse.first_product = coarse.second = coarse.second_product = Panel(nodes);
  fine.smoothed.resize(fine.groups.size());
  levels_.push_back(std::move(coarse));
}

std::vector<std::size_t> Multigrid::find_weakest_nodes(std::size_t level, std::size_t count) const {
  const Level& current = levels_[level];
  std::vector<std::size_t> nodes(current.masses.size());
  std::iota(nodes.begin(), nodes.end(), 0);
  const auto key = [&](std::size_t i) {
    return std::pair((current.degrees[i] + current.potential[i]) / current.masses[i], i);
  };
  std::partial_sort(nodes.data(), nodes.data() + count, nodes.data() + nodes.size(),
                    [&](std::size_t a, std::size_t b) { return key(a) < key(b); });
  nodes.resize(count);
  return nodes;
}

void Multigrid::multiply(std::size_t level, const Panel& x, Panel& y) const {
  apply_laplacian(*levels_[level].graph, levels_[level].potential, x, threads_,
                  [out = y.data()](std::size_t i, const Quad& row) { out[i] = row; });
}

Panel Multigrid::prolongate(std::size_t level, const Panel& coarse) const {
  Panel fine;
  fine.reserve(levels_[level].groups.size());
  for (const std::int32_t group : levels_[level].groups) fine.push_back(coarse[group]);
  return fine;
}

void Multigrid::set_target_interval(double lowest, double spread) {
  for (Level& level : levels_) {
    level.shifted.resize(level.masses.size());
    level.steps.resize(level.masses.size());
    for (std::size_t i = 0; i < level.masses.size(); ++i) {
      // The floor keeps it positive definite, wherever the true lowest value lies.
      level.shifted[i] = std::max(level.potential[i] - lowest * level.masses[i], 0.0) +
                         kMargin * spread * level.masses[i];
      level.steps[i] = kDamping / (level.degrees[i] + level.shifted[i]);
    }
  }
}

void Multigrid::precondition(std::size_t level, const Panel& b, Panel& x) {
  Level& fine = levels_[level];
  const std::size_t nodes = b.size();
  const double* steps = fine.steps.data();
  const Quad* rhs = b.data();
  Quad* out = x.data();
  if (nodes == 1) {
    out[0] = steps[0] * rhs[0];
    return;
  }
  Level& coarse = levels_[level + 1];
  const std::int32_t* groups = fine.groups.data();
  Quad* smoothed = fine.smoothed.data();

  for_each_row(nodes, [=](std::size_t i) { smoothed[i] = steps[i] * rhs[i]; });
  apply_laplacian(*fine.graph, fine.shifted, fine.smoothed, threads_,
                  [=](std::size_t i, const Quad& row) { out[i] = rhs[i] - row; });
  coarse.residual.assign(coarse.masses.size(), {});
  for_each_row(nodes, [=, sums = coarse.residual.data()](std::size_t i) {
    sums[groups[i]] = sums[groups[i]] + out[i];
  });
  solve_coarse(level + 1);
  for_each_row(nodes, [=, correction = coarse.first.data()](std::size_t i) {
    smoothed[i] = smoothed[i] + correction[groups[i]];
  });
  apply_laplacian(
      *fine.graph, fine.shifted, fine.smoothed, threads_,
      [=](std::size_t i, const Quad& row) { out[i] = smoothed[i] + steps[i] * (rhs[i] - row); });
}

// One or two conjugate gradient steps correct the scale error of constant interpolation.
void Multigrid::solve_coarse(std::size_t level) {
  Level& current = levels_[level];
  const auto find_direction = [&](Panel& direction, Panel& product) {
    precondition(level, current.residual, direction);
    apply_laplacian(*current.graph, current.shifted, direction, threads_,
                    [out = product.data()](std::size_t i, const Quad& row) { out[i] = row; });
    return dot(direction, product);
  };
  const Quad first_energy = find_direction(current.first, current.first_product);
  const Quad first_step = divide_safely(dot(current.first, current.residual), first_energy);
  if (!has_shrunk(*current.graph, *levels_[level - 1].graph)) {
    for_each_row(current.first.size(),
                 [&](std::size_t i) { current.first[i] = first_step * current.first[i]; });
    return;
  }
  for_each_row(current.first.size(), [&](std::size_t i) {
    current.residual[i] = current.residual[i] - first_step * current.first_product[i];
  });

  const Quad second_energy = find_direction(current.second, current.second_product);
  const Quad overlap = dot(current.second, current.first_product);
  const Quad projection = divide_safely(overlap, first_energy);
  const Quad second_step =
      divide_safely(dot(current.second, current.residual), second_energy - projection * overlap,
                    kMinIndependentFraction * second_energy);
  const Quad first_weight = first_step - projection * second_step;
  for_each_row(current.first.size(), [&](std::size_t i) {
    current.first[i] = first_weight * current.first[i] + second_step * current.second[i];
  });
}

}  // namespace spectralcut::linalg
