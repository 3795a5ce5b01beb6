// A graph's eigenvectors are those of its connected components. So each is solved separately, and
// gets as many clusters as it has eigenvalues among the leading ones, but at least one.
#include <algorithm>
#include <iterator>
#include <numeric>

#include "engines/cluster/connectivity.hpp"
#include "engines/cluster/options.hpp"
#include "engines/cluster/precomputed/discretize.hpp"
#include "engines/cluster/precomputed/read_graph.hpp"
#include "graph/graph_components.hpp"
#include "linalg/argsort.hpp"

namespace spectralcut {
namespace engines::cluster {
namespace {

// k-means needs few digits.
constexpr double kTolerance = 1e-2;

/// A component that gets clusters of its own.
struct Subproblem {
  const std::int32_t* nodes;
  CsrGraph graph;
  linalg::Eigenpairs pairs;
  std::size_t clusters = 1;

  bool can_split() const { return clusters < pairs.values.size(); }
};

/// Returns the largest components, at most `clusters` of them. Small components are included only
/// if there are exactly `clusters` components, or if the others have fewer nodes than that.
std::vector<std::size_t> choose_components(const GraphComponents& components, std::size_t nodes,
                                           std::size_t clusters) {
  std::vector<double> sizes(components.count());
  for (std::size_t i = 0; i < sizes.size(); ++i) sizes[i] = static_cast<double>(components.size(i));
  std::vector<std::size_t> chosen = linalg::argsort_descending(sizes, sizes.size());
  if (chosen.size() == clusters) return chosen;
  const double min_size = std::max(
      2.0, compute_min_component_size(static_cast<double>(nodes) / static_cast<double>(clusters)));
  std::size_t count = 0;
  for (std::size_t covered_nodes = 0; count < std::min(clusters, chosen.size()); ++count) {
    const std::size_t size = components.size(chosen[count]);
    if (static_cast<double>(size) < min_size && covered_nodes >= clusters) break;
    covered_nodes += size;
  }
  chosen.resize(count);
  return chosen;
}

linalg::Eigenpairs compute_leading_pairs(const CsrGraph& graph, double mu, std::size_t count,
                                         int threads) {
  // Ncut's first vector is constant, and only its direction is used.
  if (graph.node_count() == 1 || (count == 1 && mu == 0))
    return {{mu == 0 ? 1.0 : 0.0}, linalg::Matrix(graph.node_count(), 1, 1.0)};
  return solve_sparse_cut_eigenproblem(graph, mu, count, kTolerance, threads);
}

void distribute_clusters(std::size_t surplus, std::vector<Subproblem>& subproblems) {
  for (; surplus > 0; --surplus) {
    Subproblem* best = nullptr;
    for (Subproblem& subproblem : subproblems) {
      if (!subproblem.can_split()) continue;
      if (best == nullptr ||
          subproblem.pairs.values[subproblem.clusters] > best->pairs.values[best->clusters])
        best = &subproblem;
    }
    if (best == nullptr) return;
    ++best->clusters;
  }
}

/// Gives unlabeled nodes the most frequent label, and renumbers the labels by first occurrence.
void complete_labels(std::size_t columns, GraphClusters& result) {
  std::vector<std::size_t> sizes(columns, 0);
  for (const std::int32_t label : result.labels) {
    if (label >= 0) ++sizes[label];
  }
  const auto largest = std::max_element(sizes.begin(), sizes.end()) - sizes.begin();
  std::vector<std::int32_t> new_labels(columns, -1);
  for (std::int32_t& label : result.labels) {
    std::int32_t& new_label = new_labels[label >= 0 ? label : largest];
    if (new_label < 0) new_label = result.clusters++;
    label = new_label;
  }
}

GraphClusters label_subproblems(const std::vector<Subproblem>& subproblems, std::size_t nodes,
                                int threads) {
  std::vector<double> values;
  for (const Subproblem& subproblem : subproblems)
    std::copy_n(subproblem.pairs.values.begin(), subproblem.clusters, std::back_inserter(values));
  const std::size_t columns = values.size();
  GraphClusters result;
  std::vector<std::size_t> column_of(columns);
  for (const std::size_t source : linalg::argsort_descending(values, columns)) {
    column_of[source] = result.eigenvalues.size();
    result.eigenvalues.push_back(std::min(values[source], 1.0));
  }

  result.labels.assign(nodes, -1);
  result.embedding.assign(nodes * columns, 0.0F);
  std::size_t first = 0;
  for (const Subproblem& subproblem : subproblems) {
    const Discretization discretization = discretize_eigenvectors(
        subproblem.graph, subproblem.pairs.vectors, subproblem.clusters, threads);
    for (std::size_t i = 0; i < subproblem.graph.node_count(); ++i) {
      const std::size_t node = subproblem.nodes[i];
      result.labels[node] = static_cast<std::int32_t>(first) + discretization.labels[i];
      for (std::size_t d = 0; d < subproblem.clusters; ++d)
        result.embedding[node * columns + column_of[first + d]] = discretization.embedding(d, i);
    }
    first += subproblem.clusters;
  }
  complete_labels(columns, result);
  return result;
}

}  // namespace
}  // namespace engines::cluster

GraphClusters cluster_graph(const GraphView& graph, ClusterOptions options) {
  using namespace engines::cluster;
  options.affinity = Affinity::precomputed;
  check_options(options);
  const CsrGraph whole = read_graph(graph);
  const double mu = get_relative_mu(options) *
                    std::accumulate(whole.weights.begin(), whole.weights.end(), 0.0) /
                    static_cast<double>(whole.node_count());
  const GraphComponents components(whole);
  const std::vector<std::size_t> chosen =
      choose_components(components, whole.node_count(), options.clusters);
  const std::size_t surplus = options.clusters - chosen.size();
  std::vector<Subproblem> subproblems;
  for (const std::size_t component : chosen) {
    CsrGraph subgraph = components.extract_subgraph(component, options.threads);
    linalg::Eigenpairs pairs = compute_leading_pairs(subgraph, mu, 1 + surplus, options.threads);
    subproblems.push_back({components.nodes(component), std::move(subgraph), std::move(pairs)});
  }
  distribute_clusters(surplus, subproblems);
  return label_subproblems(subproblems, whole.node_count(), options.threads);
}

}  // namespace spectralcut
