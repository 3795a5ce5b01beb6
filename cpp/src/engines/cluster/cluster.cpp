#include "spectralcut/cluster.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

#include "core/errors.hpp"
#include "core/parallel.hpp"
#include "core/sampling.hpp"
#include "engines/cluster/connectivity.hpp"
#include "engines/cluster/embedding.hpp"
#include "engines/cluster/landmark_graph.hpp"
#include "engines/cluster/options.hpp"

namespace spectralcut {
namespace engines::cluster {
namespace {

// Enough landmarks to follow a few curved shapes, and enough for each of many clusters.
constexpr int kDefaultLandmarks = 512;
constexpr int kLandmarksPerCluster = 16;
// The model is fitted to a sample. This many points per landmark estimate the local density.
constexpr Index kPointsPerLandmark = 16;
constexpr Index kMinSampleSize = 8192;
// At most this many points that are far from the sample are added to it.
constexpr Index kMaxFarPoints = 256;
// Landmarks need only be well spread, not converged.
constexpr int kLandmarkIterations = 1;
constexpr int kRestarts = 8;

/// Sets the model's units and landmarks from `distinct`. If that has at most `landmarks` points,
/// each becomes a landmark.
PointSample choose_landmarks(const PointView& points, const DistinctPoints& distinct, int landmarks,
                             const ClusterOptions& options, ClusterModel& model) {
  const std::vector<Index>& indices = distinct.indices;
  choose_units(points, indices, model);
  PointSample sample;
  sample.planes = read_sample(points, indices, model);

  linalg::KMeansOptions kmeans_options;
  kmeans_options.clusters = landmarks;
  kmeans_options.restarts = 1;
  kmeans_options.max_iterations =
      static_cast<Index>(indices.size()) > landmarks ? kLandmarkIterations : 0;
  kmeans_options.seeding_trials = 1;
  kmeans_options.seed = options.seed;
  kmeans_options.threads = options.threads;
  const linalg::KMeansResult means =
      kmeans(as_planar_points(sample.planes), nullptr, kmeans_options);
  model.landmarks.assign(means.centers.data(), means.centers.row(means.centers.rows()));
  sample.landmark_masses.assign(means.centers.rows(), 0.0);
  for (const std::int32_t label : means.labels) ++sample.landmark_masses[label];
  sample.is_exact = means.inertia == 0;
  sample.landmark_point_counts.assign(means.centers.rows(), 0.0);
  for (std::size_t i = 0; i < indices.size(); ++i) {
    sample.landmark_point_counts[means.labels[i]] += distinct.multiplicities[i];
    float distance = 0.0F;
    for (std::size_t d = 0; d < sample.planes.rows(); ++d) {
      const float difference = sample.planes(d, i) - means.centers(means.labels[i], d);
      distance += difference * difference;
    }
    sample.max_squared_distance = std::max(sample.max_squared_distance, distance);
  }
  return sample;
}

void cut_graph(const PointSample& sample, const ClusterOptions& options, ClusterModel& model) {
  const double mu = get_relative_mu(options);
  linalg::Eigenpairs pairs;
  if (is_neighbor_affinity(options.affinity)) {
    model.kernel = choose_kernel(sample, model, options.neighbors);
    pairs = cut_neighbor_graph(sample, model, mu, options.clusters, options.threads);
  } else {
    const std::optional<double> sigma = get_explicit_sigma(options);
    model.sigma = sigma ? *sigma : choose_sigma(model);
    pairs = cut_gaussian_graph(sample.landmark_masses, model, mu, options.clusters,
                               options.affinity != Affinity::rbf);
  }
  model.eigenvalues = pairs.values;
  model.eigenvectors.assign(pairs.vectors.data(), pairs.vectors.row(pairs.vectors.rows()));
}

/// Runs k-means on the landmarks' embedding. It would split a large separated group before it gives
/// a small one a center, so each group is weighted at least as an average cluster.
void fit_centers(const PointSample& sample, const ClusterOptions& options, ClusterModel& model) {
  const FloatMatrix embedding = embed_landmarks(model, options.threads);
  std::vector<float> weights(sample.landmark_masses.begin(), sample.landmark_masses.end());
  std::vector<float> totals(kMaxLandmarks);
  for (std::size_t i = 0; i < weights.size(); ++i) totals[sample.landmark_groups[i]] += weights[i];
  const auto average =
      static_cast<float>(sample.planes.cols()) / static_cast<float>(options.clusters);
  for (std::size_t i = 0; i < weights.size(); ++i)
    weights[i] *= std::max(1.0F, average / totals[sample.landmark_groups[i]]);
  linalg::KMeansOptions kmeans_options;
  kmeans_options.clusters = options.clusters;
  kmeans_options.restarts = kRestarts;
  kmeans_options.seed = options.seed;
  kmeans_options.threads = options.threads;
  const FloatMatrix centers =
      kmeans(as_planar_points(embedding), weights.data(), kmeans_options).centers;
  model.centres.assign(centers.data(), centers.row(centers.rows()));
}

/// Removes the landmarks flagged in `is_outlier`.
void drop_outliers(const std::vector<bool>& is_outlier, PointSample& sample, ClusterModel& model) {
  const auto dims = static_cast<Index>(model.origin.size());
  for (auto i = static_cast<Index>(is_outlier.size()) - 1; i >= 0; --i) {
    if (!is_outlier[i]) continue;
    model.landmarks.erase(model.landmarks.begin() + i * dims,
                          model.landmarks.begin() + (i + 1) * dims);
    sample.landmark_masses.erase(sample.landmark_masses.begin() + i);
    sample.landmark_groups.erase(sample.landmark_groups.begin() + i);
  }
}

/// Fits a model to `distinct` and labels all points, with negative labels beyond a wide gap. If
/// `is_subsample`, outliers get no landmark, which could hide a rare cluster.
Clusters fit_and_label(const PointView& points, const DistinctPoints& distinct, bool is_subsample,
                       int landmarks, const ClusterOptions& options) {
  Clusters result;
  PointSample sample = choose_landmarks(points, distinct, landmarks, options, result.model);
  const SeparatedGroups groups =
      find_separated_groups(result.model, sample.landmark_point_counts, options.clusters);
  sample.landmark_groups = groups.labels;
  if (is_subsample && !sample.is_exact) drop_outliers(groups.is_outlier, sample, result.model);
  cut_graph(sample, options, result.model);
  fit_centers(sample, options, result.model);
  const float max_squared_distance =
      sample.is_exact ? std::numeric_limits<float>::infinity()
                      : kWideGapRatio * kWideGapRatio * sample.max_squared_distance;
  result.labels = assign_clusters(max_squared_distance, result.model, points, options.threads);
  return result;
}

/// Restores the negative labels, and returns an evenly spaced sample of their indices.
std::vector<Index> take_far_points(std::vector<std::int32_t>& labels) {
  const Index far = std::count_if(labels.begin(), labels.end(), [](auto k) { return k < 0; });
  const Index stride = divide_up(far, kMaxFarPoints);
  std::vector<Index> taken;
  for (Index i = 0, passed = 0; passed < far; ++i) {
    if (labels[i] >= 0) continue;
    labels[i] = ~labels[i];
    if (passed++ % stride == 0) taken.push_back(i);
  }
  return taken;
}

/// Every center has a landmark, but a landmark is a mean whose points may all be nearer to others.
void drop_unused_centers(Clusters& result) {
  const auto components = static_cast<Index>(result.model.components());
  std::vector<char> used(result.model.clusters(), 0);
  for (const std::int32_t label : result.labels) used[label] = 1;
  for (int center = result.model.clusters() - 1; center >= 0; --center) {
    if (used[center] != 0) continue;
    const auto row = result.model.centres.begin() + center * components;
    result.model.centres.erase(row, row + components);
    for (std::int32_t& label : result.labels) label -= label > center ? 1 : 0;
  }
}

}  // namespace
}  // namespace engines::cluster

Clusters cluster(const PointView& points, const ClusterOptions& options) {
  using namespace engines::cluster;
  if (options.affinity == Affinity::precomputed) fail("a precomputed graph needs cluster_graph");
  check_points(points);
  check_options(options);
  const int landmarks = options.landmarks.value_or(
      std::max(kDefaultLandmarks, kLandmarksPerCluster * options.clusters));
  const Index sample_size = std::max(kMinSampleSize, kPointsPerLandmark * landmarks);

  DistinctPoints distinct =
      sample_distinct_points(points, sample_size, kMaxFarPoints, options.seed);
  const bool is_subsample = points.count > sample_size;
  Clusters result = fit_and_label(points, distinct, is_subsample, landmarks, options);
  const std::vector<Index> far = take_far_points(result.labels);
  if (is_subsample && !far.empty()) {
    for (const Index point : far) distinct.add(point);
    result = fit_and_label(points, distinct, false, landmarks, options);
    take_far_points(result.labels);
  }
  drop_unused_centers(result);
  return result;
}

}  // namespace spectralcut
