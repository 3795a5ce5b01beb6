#include <algorithm>
#include <cstdint>
#include <vector>

#include "check.hpp"
#include "core/random.hpp"
#include "graph/laplacian_solver.hpp"
#include "graph/shortest_paths.hpp"
#include "spectralcut/spectralcut.hpp"

using namespace spectralcut;

namespace {

constexpr std::int32_t kNodes = 60;

/// Returns a graph that is sparse enough to have several connected components.
std::vector<linalg::Edge> create_random_edges(std::uint64_t seed) {
  Random random(seed);
  std::vector<linalg::Edge> edges;
  for (std::int32_t a = 0; a < kNodes; ++a) {
    for (std::int32_t b = 0; b < a; ++b) {
      if (random.uniform() < 0.04) edges.push_back({a, b, random.uniform()});
    }
  }
  return edges;
}

/// Returns a mask with one or two draw_squares of width `size` / 4.
std::vector<std::uint8_t> draw_squares(Index size, bool with_second) {
  std::vector<std::uint8_t> pixels(size * size);
  for (Index y = size * 3 / 8; y < size * 5 / 8; ++y) {
    std::fill_n(&pixels[y * size + size / 8], size / 4, 1);
    std::fill_n(&pixels[y * size + size * 5 / 8], size / 4, with_second);
  }
  return pixels;
}

}  // namespace

TEST(shortest_paths_match_bellman_ford) {
  for (std::uint64_t seed = 0; seed < 20; ++seed) {
    const std::vector<linalg::Edge> edges = create_random_edges(seed);
    std::vector<std::uint8_t> sources(kNodes);
    std::vector<double> expected(kNodes, ShortestPaths::kUnreached);
    for (const std::uint64_t node : {seed, seed + 31}) sources[node] = 1, expected[node] = 0;
    for (int iteration = 0; iteration < kNodes; ++iteration) {
      for (const auto& [a, b, length] : edges) {
        expected[a] = std::min(expected[a], expected[b] + length);
        expected[b] = std::min(expected[b], expected[a] + length);
      }
    }
    const std::vector<float> distances = ShortestPaths(kNodes, edges).compute_distances(sources);
    for (int i = 0; i < kNodes; ++i) CHECK_NEAR(distances[i], expected[i], 1e-5);
  }
}

TEST(laplacian_solution_satisfies_every_equation) {
  for (std::uint64_t seed = 0; seed < 20; ++seed) {
    const std::vector<linalg::Edge> edges = create_random_edges(seed);
    Random random(seed);
    std::vector<float> data_weights(kNodes);
    std::vector<float> targets(kNodes);
    for (float& weight : data_weights) weight = static_cast<float>(0.01 + random.uniform());
    for (float& target : targets) target = static_cast<float>(random.uniform());
    const LaplacianSolver solver(kNodes, edges);
    const std::vector<float> x = solver.factorize(data_weights)(targets);
    std::vector<double> flows(kNodes);
    for (const auto& [a, b, weight] : edges) {
      flows[a] += weight * (x[b] - x[a]);
      flows[b] += weight * (x[a] - x[b]);
    }
    for (int i = 0; i < kNodes; ++i)
      CHECK_NEAR(flows[i], data_weights[i] * (x[i] - targets[i]), 1e-5);
  }
}

TEST(selects_one_square_and_then_the_other) {
  for (const std::int32_t size : {80, 808}) {
    const std::vector<std::uint8_t> pixels = draw_squares(size, true);
    const ImageView image(pixels.data(), {size, size});
    Hints boxed;
    boxed.box = {size / 4, 0, size * 3 / 4, size / 2};
    CHECK(select(image, boxed).mask == draw_squares(size, false));
    Hints clicked;
    clicked.inside = {{size / 2, size / 4}};
    const Cutout first = select(image, clicked);
    CHECK(first.mask == draw_squares(size, false));
    CHECK(first.refine({{size / 2, size * 3 / 4}}).mask == pixels);
    CHECK(first.refine({}, clicked.inside).mask == std::vector<std::uint8_t>(pixels.size()));
    CHECK(testing::throws("contradict", [&] { first.refine(clicked.inside, clicked.inside); }));
    CHECK(testing::throws("needs a hint", [&] { select(image, {}); }));
  }
}
