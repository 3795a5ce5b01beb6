#include "engines/cluster/precomputed/discretize.hpp"

#include <algorithm>
#include <cmath>
#include <queue>
#include <tuple>

#include "core/parallel.hpp"
#include "linalg/kmeans.hpp"

namespace spectralcut::engines::cluster {
namespace {

using linalg::CsrGraph;
using linalg::FloatMatrix;
using linalg::Matrix;

// A node's row is unreliable below this fraction of the mean leverage.
constexpr double kMinRelativeLeverage = 1e-4;

/// The solver's error dominates the row of a node with low leverage. So each such node copies the
/// row of the reliable node to which it has the widest (maximum bottleneck) path.
void replace_unreliable_rows(const CsrGraph& graph, std::vector<char> is_reliable,
                             FloatMatrix& embedding) {
  std::priority_queue<std::tuple<double, std::int32_t, std::int32_t>> candidates;
  for (std::size_t i = 0; i < graph.node_count(); ++i) {
    if (is_reliable[i] != 0) continue;
    for (std::size_t edge = graph.starts[i]; edge < graph.starts[i + 1]; ++edge) {
      if (is_reliable[graph.neighbors[edge]] != 0)
        candidates.emplace(graph.weights[edge], graph.neighbors[edge],
                           static_cast<std::int32_t>(i));
    }
  }
  while (!candidates.empty()) {
    const auto [weight, source, node] = candidates.top();
    candidates.pop();
    if (is_reliable[node] != 0) continue;
    poll_interrupt();
    is_reliable[node] = 1;
    for (std::size_t d = 0; d < embedding.rows(); ++d) embedding(d, node) = embedding(d, source);
    for (std::size_t edge = graph.starts[node]; edge < graph.starts[node + 1]; ++edge) {
      if (is_reliable[graph.neighbors[edge]] == 0)
        candidates.emplace(graph.weights[edge], node, graph.neighbors[edge]);
    }
  }
}

/// Returns the unit rows of the nodes that QR with column pivoting selects (Damle, Minden and Ying,
/// 2019). Unlike random seeds, they miss no small cluster. A node's leverage is its degree times
/// the squared norm of its row.
FloatMatrix select_pivot_rows(const FloatMatrix& embedding, const std::vector<double>& leverages) {
  const std::size_t count = embedding.rows();
  FloatMatrix pivots(count, count);
  Matrix directions(0, count);
  std::vector<double> residuals = leverages;
  std::vector<double> components(count);
  std::vector<float> overlaps(leverages.size());
  for (std::size_t c = 0; c < count; ++c) {
    poll_interrupt();
    const std::size_t pivot =
        std::max_element(residuals.begin(), residuals.end()) - residuals.begin();
    std::vector<double> direction(count);
    for (std::size_t d = 0; d < count; ++d) direction[d] = pivots(c, d) = embedding(d, pivot);
    multiply(directions, direction.data(), components.data());
    for (double& component : components) component = -component;
    add_rows(directions, components.data(), direction.data());
    directions.resize_rows(c + 1);
    std::copy(direction.begin(), direction.end(), directions.row(c));
    normalize_rows(directions);

    std::fill(overlaps.begin(), overlaps.end(), 0.0F);
    for (std::size_t d = 0; d < count; ++d) {
      const auto entry = static_cast<float>(directions(c, d));
      for (std::size_t i = 0; i < residuals.size(); ++i) overlaps[i] += entry * embedding(d, i);
    }
    for (std::size_t i = 0; i < residuals.size(); ++i)
      residuals[i] -= leverages[i] * overlaps[i] * overlaps[i];
  }
  return pivots;
}

}  // namespace

Discretization discretize_eigenvectors(const CsrGraph& graph, const Matrix& vectors,
                                       std::size_t count, int threads) {
  const std::size_t nodes = graph.node_count();
  FloatMatrix embedding(count, nodes);
  std::vector<double> leverages = compute_degrees(graph);
  double total = 0.0;
  for (std::size_t i = 0; i < nodes; ++i) {
    double squared_length = 0.0;
    for (std::size_t d = 0; d < count; ++d) squared_length += vectors(i, d) * vectors(i, d);
    const double scale = squared_length > 0.0 ? 1.0 / std::sqrt(squared_length) : 0.0;
    for (std::size_t d = 0; d < count; ++d)
      embedding(d, i) = static_cast<float>(scale * vectors(i, d));
    total += leverages[i] *= squared_length;
  }
  std::vector<char> is_reliable(nodes);
  for (std::size_t i = 0; i < nodes; ++i)
    is_reliable[i] =
        leverages[i] * static_cast<double>(nodes) >= kMinRelativeLeverage * total ? 1 : 0;
  replace_unreliable_rows(graph, std::move(is_reliable), embedding);

  linalg::KMeansOptions options;
  options.threads = threads;
  std::vector<std::int32_t> labels = refine_kmeans(as_planar_points(embedding), nullptr,
                                                   select_pivot_rows(embedding, leverages), options)
                                         .labels;
  return {std::move(embedding), std::move(labels)};
}

}  // namespace spectralcut::engines::cluster
