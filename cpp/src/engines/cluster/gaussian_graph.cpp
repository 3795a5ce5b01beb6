// The Gaussian graph on all points, approximated by weighted landmarks (the density-weighted
// Nystrom method of Zhang and Kwok, 2009). Unlike a pseudo-inverse, it never makes a degree
// negative.
#include <algorithm>
#include <cmath>
#include <numeric>

#include "core/parallel.hpp"
#include "core/sampling.hpp"
#include "core/vector_math.hpp"
#include "engines/cluster/landmark_graph.hpp"
#include "linalg/cut.hpp"

namespace spectralcut::engines::cluster {
namespace {

// sigma is kSigmaFraction of the median distance from a landmark to its kSigmaRank-th neighbor, or
// of the nearest-neighbor distance that 1 in kIsolatedRatio landmarks exceed, if that is larger.
constexpr std::size_t kIsolatedRatio = 100;
constexpr std::size_t kSigmaRank = 7;
constexpr double kSigmaFraction = 0.5;
// A dense graph's useful eigenvalues are all close to 1, so they need many digits.
constexpr double kTolerance = 1e-8;
constexpr double kMinRelativeDegree = 1e-14;
constexpr double kMinDivisor = 1e-6;

SPECTRALCUT_KERNEL void affinity_kernel(const float* distances, const double* masses,
                                        double row_mass, double rate, std::size_t size,
                                        double* row) {
#pragma omp simd
  for (std::size_t i = 0; i < size; ++i)
    row[i] = row_mass * masses[i] * precise_exp(-rate * distances[i]);
}

}  // namespace

FloatMatrix get_landmark_planes(const ClusterModel& model) {
  const std::size_t dims = model.origin.size();
  FloatMatrix rows(model.landmarks.size() / dims, dims);
  std::copy(model.landmarks.begin(), model.landmarks.end(), rows.data());
  return linalg::transposed<float>(rows);
}

float compute_gaussian_rate(const ClusterModel& model) {
  const double width = std::max(model.sigma / model.unit, 1e-15);  // keeps the rate a finite float
  return static_cast<float>(0.5 / (width * width));
}

double choose_sigma(const ClusterModel& model) {
  const FloatMatrix planes = get_landmark_planes(model);
  const std::size_t size = planes.cols();
  if (size == 1) return model.unit;
  const std::size_t rank = std::min({kSigmaRank, size / 4 + 1, size - 1});
  std::vector<float> distances(size);
  std::vector<float> nearest_distances(size);
  std::vector<float> rank_distances(size);
  for (std::size_t i = 0; i < size; ++i) {
    poll_interrupt();
    compute_squared_distances(as_planar_points(planes), &model.landmarks[i * planes.rows()],
                              distances.data());
    std::partial_sort(distances.data(), &distances[rank] + 1, distances.data() + size);
    nearest_distances[i] = distances[1];
    rank_distances[i] = distances[rank];
  }
  std::sort(nearest_distances.begin(), nearest_distances.end());
  const float wide_gap = nearest_distances[size - 1 - size / kIsolatedRatio];
  return model.unit * kSigmaFraction * std::sqrt(std::max(median(rank_distances), wide_gap));
}

linalg::Eigenpairs cut_gaussian_graph(const std::vector<double>& masses, const ClusterModel& model,
                                      double mu, std::size_t count, bool has_self_loops) {
  const FloatMatrix planes = get_landmark_planes(model);
  const std::size_t size = masses.size();
  linalg::Matrix affinity(size, size);
  std::vector<float> distances(size);
  std::vector<double> degrees(size);
  for (std::size_t i = 0; i < size; ++i) {
    poll_interrupt();
    compute_squared_distances(as_planar_points(planes), &model.landmarks[i * planes.rows()],
                              distances.data());
    dispatch<affinity_kernel>(distances.data(), masses.data(), masses[i],
                              compute_gaussian_rate(model), size, affinity.row(i));
    if (!has_self_loops && size > 1) affinity(i, i) = 0;
    degrees[i] = std::accumulate(affinity.row(i), affinity.row(i) + size, 0.0);
  }
  // mu is added once for each of a landmark's points.
  const double mean_degree = std::accumulate(degrees.begin(), degrees.end(), 0.0) /
                             std::accumulate(masses.begin(), masses.end(), 0.0);
  for (std::size_t i = 0; i < size; ++i) degrees[i] += masses[i] * mu * mean_degree;

  double scale = 1;
  double min_divisor = kMinDivisor;
  if (!has_self_loops) {
    // Degrees can now be arbitrarily small. The floor and the scale keep the vectors within floats.
    const double max_degree = *std::max_element(degrees.begin(), degrees.end());
    for (double& degree : degrees) degree += kMinRelativeDegree * max_degree;
    scale = std::sqrt(max_degree);
    // The extension still gives a point the affinity 1 to its own landmark.
    min_divisor = 1 / (1 + mean_degree);
  }

  const auto product = [&](const double* x, double* y) { multiply(affinity, x, y); };
  linalg::Eigenpairs pairs =
      linalg::solve_cut_eigenproblem(product, degrees, 0.0, count, kTolerance);
  for (std::size_t i = 0; i < size; ++i) {
    for (std::size_t j = 0; j < pairs.values.size(); ++j) {
      pairs.vectors(i, j) *= scale * masses[i] / std::max(pairs.values[j], min_divisor);
    }
  }
  return pairs;
}

}  // namespace spectralcut::engines::cluster
