#include "engines/cluster/precomputed/read_graph.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>

#include "core/errors.hpp"
#include "core/parallel.hpp"

namespace spectralcut::engines::cluster {
namespace {

// Weights are raised to this fraction of the largest, so that the inverse of a degree stays finite.
constexpr double kMinRelativeWeight = 1e-280;
constexpr Index kMaxNodes = std::numeric_limits<std::int32_t>::max();

Index read_index(const GraphView& view, const void* indices, Index i) {
  return view.wide_indices ? static_cast<const std::int64_t*>(indices)[i]
                           : static_cast<const std::int32_t*>(indices)[i];
}

void check_layout(const GraphView& view) {
  require_between("the number of nodes", view.nodes, Index{1}, kMaxNodes);
  if (view.starts == nullptr) return;
  for (Index row = 0, previous = 0; row <= view.nodes; ++row) {
    const Index start = read_index(view, view.starts, row);
    if (start < previous)
      fail("the row starts must not decrease, got ", start, " after ", previous);
    previous = start;
  }
}

[[noreturn]] void fail_invalid_entry(const GraphView& view, Index row, Index column,
                                     double weight) {
  if (column < 0 || column >= view.nodes)
    fail("the graph has ", view.nodes, " nodes, got column ", column, " in row ", row);
  // scikit-learn's estimator checks require the words "Negative values in data".
  fail(std::isfinite(weight) ? "Negative values in data: affinities must be non-negative"
                             : "affinities must be finite, not NaN or inf",
       ", got ", weight, " in row ", row, ", column ", column);
}

/// Returns the transpose, with its edges sorted by neighbor.
CsrGraph transpose_graph(const CsrGraph& graph) {
  CsrGraph result;
  result.starts.assign(graph.node_count() + 1, 0);
  for (const std::int32_t neighbor : graph.neighbors) ++result.starts[neighbor + 1];
  std::partial_sum(result.starts.begin(), result.starts.end(), result.starts.begin());
  result.neighbors.resize(graph.edge_count());
  result.weights.resize(graph.edge_count());
  std::vector<std::size_t> next = result.starts;
  for (std::size_t i = 0; i < graph.node_count(); ++i) {
    poll_interrupt();
    for (std::size_t t = graph.starts[i]; t < graph.starts[i + 1]; ++t) {
      const std::size_t index = next[graph.neighbors[t]]++;
      result.neighbors[index] = static_cast<std::int32_t>(i);
      result.weights[index] = graph.weights[t];
    }
  }
  return result;
}

/// True if `graph`, whose edges are sorted and distinct, equals its transpose.
bool is_symmetric(const CsrGraph& graph) {
  std::vector<std::size_t> next = graph.starts;
  for (std::size_t i = 0; i < graph.node_count(); ++i) {
    poll_interrupt();
    // If the graph is symmetric so far, `next[i]` has passed all edges to earlier nodes.
    for (std::size_t t = next[i]; t < graph.starts[i + 1]; ++t) {
      const std::int32_t neighbor = graph.neighbors[t];
      const std::size_t back = next[neighbor]++;
      if (back == graph.starts[neighbor + 1] || graph.weights[back] != graph.weights[t] ||
          graph.neighbors[back] != static_cast<std::int32_t>(i)) {
        return false;
      }
    }
    next[i] = graph.starts[i + 1];
  }
  return true;
}

/// Returns the mean of two graphs whose edges are sorted. Duplicate edges are summed.
CsrGraph average_graphs(const CsrGraph& a, const CsrGraph& b) {
  CsrGraph total;
  total.reserve(a.edge_count() + b.edge_count());
  for (std::size_t i = 0; i < a.node_count(); ++i) {
    poll_interrupt();
    std::size_t s = a.starts[i];
    std::size_t t = b.starts[i];
    const auto next = [i](const CsrGraph& graph, std::size_t edge) {
      return edge < graph.starts[i + 1] ? graph.neighbors[edge] : kMaxNodes;
    };
    for (Index neighbor = 0; (neighbor = std::min(next(a, s), next(b, t))) < kMaxNodes;) {
      double from_a = 0.0;
      double from_b = 0.0;
      while (next(a, s) == neighbor) from_a += a.weights[s++];
      while (next(b, t) == neighbor) from_b += b.weights[t++];
      total.add_edge(static_cast<std::int32_t>(neighbor), (from_a + from_b) / 2);
    }
    total.end_node();
  }
  return total;
}

}  // namespace

CsrGraph read_graph(const GraphView& view) {
  check_layout(view);
  const bool dense = view.starts == nullptr;
  const auto row_start = [&](Index row) {
    return dense ? row * view.nodes : read_index(view, view.starts, row);
  };
  CsrGraph graph;
  graph.reserve(row_start(view.nodes));
  double largest = 0.0;
  bool is_sorted = true;
  for (Index row = 0; row < view.nodes; ++row) {
    poll_interrupt();
    const Index first = row_start(row);
    for (Index t = first, last = row_start(row + 1), previous = -1; t < last; ++t) {
      const Index column = dense ? t - first : read_index(view, view.columns, t);
      const double weight = view.is_double ? static_cast<const double*>(view.weights)[t]
                                           : static_cast<const float*>(view.weights)[t];
      if (column < 0 || column >= view.nodes || !(weight >= 0.0 && std::isfinite(weight)))
        fail_invalid_entry(view, row, column, weight);
      if (column == row || weight == 0.0) continue;
      graph.add_edge(static_cast<std::int32_t>(column), weight);
      largest = std::max(largest, weight);
      is_sorted &= column > previous;
      previous = column;
    }
    graph.end_node();
  }
  for (double& weight : graph.weights) weight = std::max(weight / largest, kMinRelativeWeight);
  if (is_sorted && is_symmetric(graph)) return graph;
  if (!is_sorted) graph = transpose_graph(graph);
  return average_graphs(graph, transpose_graph(graph));
}

}  // namespace spectralcut::engines::cluster
