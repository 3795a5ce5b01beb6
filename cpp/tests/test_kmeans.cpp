#include <algorithm>
#include <cmath>
#include <limits>
#include <set>
#include <vector>

#include "check.hpp"
#include "core/random.hpp"
#include "linalg/kmeans.hpp"
#include "spectralcut/runtime.hpp"

using namespace spectralcut;
using namespace spectralcut::linalg;

namespace {

FloatMatrix make_uniform_matrix(std::size_t rows, std::size_t cols, std::uint64_t seed) {
  Random random(seed);
  FloatMatrix matrix(rows, cols);
  std::generate_n(matrix.data(), rows * cols, [&] { return static_cast<float>(random.uniform()); });
  return matrix;
}

KMeansOptions make_options(std::size_t clusters) {
  KMeansOptions options;
  options.clusters = clusters;
  return options;
}

}  // namespace

TEST(nearest_centers_match_a_brute_force_search) {
  const FloatMatrix centers = make_uniform_matrix(7, 3, 1);
  for (const std::size_t count : {1, 31, 32, 33, 100}) {
    const FloatMatrix planes = make_uniform_matrix(3, count, count);
    std::vector<std::int32_t> labels(count);
    std::vector<float> distances(count);
    find_nearest_centers(as_planar_points(planes), centers, labels.data(), distances.data());
    for (std::size_t i = 0; i < count; ++i) {
      std::vector<double> all(7, 0.0);
      for (std::size_t c = 0; c < 7; ++c) {
        for (std::size_t d = 0; d < 3; ++d) all[c] += std::pow(planes(d, i) - centers(c, d), 2);
      }
      CHECK(labels[i] == std::min_element(all.begin(), all.end()) - all.begin());
      CHECK_NEAR(distances[i], all[labels[i]], 1e-6);
    }
  }
}

TEST(separate_groups_are_recovered) {
  FloatMatrix planes = make_uniform_matrix(2, 900, 2);
  for (std::size_t i = 0; i < 900; ++i) planes(0, i) += static_cast<float>(i % 9 * 5);
  const KMeansResult result = kmeans(as_planar_points(planes), nullptr, make_options(9));
  CHECK(std::set<int>(result.labels.begin(), result.labels.begin() + 9).size() == 9);
  for (std::size_t i = 0; i < 900; ++i) CHECK(result.labels[i] == result.labels[i % 9]);
  CHECK_NEAR(result.inertia, 900.0 / 6, 10);
}

TEST(centers_are_weighted_means_and_weightless_points_get_none) {
  const float positions[] = {0, 1, 10, 14, 1000};
  const float weights[] = {3, 1, 1, 1, 0};
  const KMeansResult result = kmeans({positions, 5, 1, 5}, weights, make_options(2));
  CHECK(result.centers(result.labels[0], 0) == 0.25F && result.centers(result.labels[4], 0) == 12);
  CHECK_NEAR(result.inertia, 0.75 + 8, 1e-6);
}

TEST(fewer_distinct_points_than_clusters_give_the_real_count) {
  FloatMatrix planes(2, 300);
  for (std::size_t i = 0; i < 300; ++i) planes(1, i) = 0.1F * static_cast<float>(i % 3);
  const KMeansResult result = kmeans(as_planar_points(planes), nullptr, make_options(8));
  CHECK(result.centers.rows() == 3 && result.inertia == 0);
  CHECK(std::set<int>(result.labels.begin(), result.labels.end()) == std::set<int>{0, 1, 2});
}

TEST(points_without_coordinates_form_one_cluster) {
  const KMeansResult result =
      kmeans(as_planar_points(FloatMatrix(0, 40)), nullptr, make_options(3));
  CHECK(result.centers.rows() == 1 && result.labels == std::vector<std::int32_t>(40, 0));
}

TEST(a_given_center_that_gets_no_point_is_moved) {
  const float positions[] = {0, 1, 10, 11};
  FloatMatrix centers(2, 1);
  centers(1, 0) = 1000;
  const KMeansResult result = refine_kmeans({positions, 4, 1, 4}, nullptr, centers, {});
  CHECK(result.inertia == 1 && result.labels[1] != result.labels[2]);
}

TEST(no_cluster_ends_empty) {
  for (std::uint64_t seed = 0; seed < 2000; ++seed) {
    KMeansOptions options = make_options(8);
    options.restarts = 1;
    options.seed = seed;
    const FloatMatrix planes = make_uniform_matrix(1, 24, seed);
    const std::vector<std::int32_t> labels =
        kmeans(as_planar_points(planes), nullptr, options).labels;
    CHECK(std::set<int>(labels.begin(), labels.end()).size() == 8);
  }
}

TEST(threads_and_instruction_sets_do_not_change_the_result) {
  const FloatMatrix planes = make_uniform_matrix(12, 5000, 3);
  KMeansOptions options = make_options(40);
  options.restarts = 1;
  options.max_iterations = 5;
  const KMeansResult expected = kmeans(as_planar_points(planes), nullptr, options);
  options.threads = 3;
  for (const auto& level : cpu_levels()) {
    set_cpu_level(level);
    const KMeansResult result = kmeans(as_planar_points(planes), nullptr, options);
    CHECK(result.labels == expected.labels && result.inertia == expected.inertia);
  }
}

TEST(points_that_are_not_finite_do_not_hang) {
  for (const float bad : {std::numeric_limits<float>::infinity(), std::nanf(""), 3e38F}) {
    const float positions[] = {bad, 1, 2, -bad};
    const KMeansResult result = refine_kmeans({positions, 4, 1, 4}, nullptr, FloatMatrix(3, 1), {});
    for (const std::int32_t label : result.labels) CHECK(label >= 0 && label < 3);
  }
}
