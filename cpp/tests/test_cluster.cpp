#include <vector>

#include "check.hpp"
#include "spectralcut/cluster.hpp"

using namespace spectralcut;
using testing::throws;

namespace {

/// All x, then all y. Odd points lie on a ring of radius 2, even ones on a ring of radius 1.
std::vector<double> make_ring_planes(int count) {
  std::vector<double> planes(2 * count);
  for (int i = 0; i < count; ++i) {
    planes[i] = (1 + i % 2) * std::cos(i);
    planes[count + i] = (1 + i % 2) * std::sin(i);
  }
  return planes;
}

}  // namespace

TEST(rings_are_separated_with_every_affinity) {
  for (const int count : {300, 700}) {
    const std::vector<double> planes = make_ring_planes(count);
    const PointView points(planes.data(), count, 2, sizeof(double), count * sizeof(double));
    for (const Affinity affinity : {Affinity::neighbors, Affinity::gaussian}) {
      ClusterOptions options;
      options.affinity = affinity;
      options.objective = count == 300 ? Objective::ncut : Objective::dcut;
      const Clusters result = cluster(points, options);
      for (int i = 1; i < count; ++i) CHECK(result.labels[i] != result.labels[i - 1]);

      const float others[] = {0, 0.9F, 2.1F, 0};
      const std::vector<std::int32_t> labels = result.model.predict({others, 2, 2});
      CHECK(labels[0] == result.labels[0] && labels[1] == result.labels[1]);
      const std::vector<float> row = result.model.transform({others, 1, 2});
      CHECK_NEAR(std::hypot(row[0], row[1]), 1, 1e-6);
    }
  }
}

TEST(a_precomputed_graph_is_cut_at_its_weak_edges) {
  // A one-way ring of three arcs.
  constexpr int kNodes = 600;
  std::vector<float> weights, dense(kNodes * kNodes);
  std::vector<std::int32_t> starts{0}, columns;
  for (int i = 0; i < kNodes; ++i) {
    starts.push_back(i + 1);
    columns.push_back((i + 1) % kNodes);
    weights.push_back(columns[i] % 200 == 0 ? 1e-5F : 1.0F);
    dense[i * kNodes + columns[i]] = weights[i];
  }
  ClusterOptions options;
  options.clusters = 3;
  const GraphView sparse(weights.data(), kNodes, starts.data(), columns.data());
  for (const GraphView& graph : {sparse, GraphView(dense.data(), kNodes)}) {
    const GraphClusters result = cluster_graph(graph, options);
    CHECK(result.clusters == 3 && result.embedding.size() == 3 * kNodes);
    for (int i = 0; i < kNodes; ++i) CHECK(result.labels[i] == i / 200);
  }
  columns[7] = kNodes;
  CHECK(throws("got column 600 in row 7", [&] { cluster_graph(sparse); }));
  starts[3] = 0;
  CHECK(throws("must not decrease", [&] { cluster_graph(sparse); }));
  CHECK(throws("number of nodes", [] { cluster_graph({}); }));
}

TEST(bad_points_and_models_are_refused) {
  const float values[] = {0, 1, 2, INFINITY};
  CHECK(throws("empty", [] { cluster({}); }));
  CHECK(throws("finite", [&] { cluster({values, 2, 2}); }));
  CHECK(throws("must come from", [&] { ClusterModel().predict({values, 1, 2}); }));
  const ClusterModel model = cluster({values, 3, 1}).model;
  CHECK(throws("1 coordinates, got 2", [&] { model.predict({values, 1, 2}); }));
}
