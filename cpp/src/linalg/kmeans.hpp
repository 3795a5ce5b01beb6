// Weighted k-means (Lloyd 1982) with greedy k-means++ seeding (Arthur and Vassilvitskii 2007).
#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "linalg/matrix.hpp"

namespace spectralcut::linalg {

/// Finite points stored one coordinate after another, so that loops over points vectorize:
/// coordinate d of point i is data[d * stride + i].
struct PlanarPoints {
  const float* data = nullptr;
  std::size_t count = 0;
  std::size_t dims = 0;
  std::size_t stride = 0;

  const float* plane(std::size_t d) const { return data + d * stride; }
  PlanarPoints slice(std::size_t first, std::size_t size) const {
    return {data + first, size, dims, stride};
  }
};

/// Views a dims x count matrix, such as `transposed<float>(embedding)`.
inline PlanarPoints as_planar_points(const FloatMatrix& planes) {
  return {planes.data(), planes.cols(), planes.rows(), planes.cols()};
}

/// Writes each point's squared distance to `center`. One thread, no allocation.
void compute_squared_distances(PlanarPoints points, const float* center, float* distances);

/// Writes each point's nearest row of `centers` (the first, if equidistant) and, unless `distances`
/// is null, its squared distance. One thread, no allocation: call it per tile.
void find_nearest_centers(PlanarPoints points, const FloatMatrix& centers, std::int32_t* labels,
                          float* distances = nullptr);

struct KMeansOptions {
  std::size_t clusters = 2;
  int restarts = 4;
  int max_iterations = 50;
  /// Candidates per seed. 0 selects about 2 + ln(clusters); 1 is faster and suits many clusters.
  int seeding_trials = 0;
  std::uint64_t seed = 0;
  int threads = 1;
};

struct KMeansResult {
  FloatMatrix centers;               ///< clusters x dims; fewer rows if the points are too few.
  std::vector<std::int32_t> labels;  ///< The nearest centers; every center has a point.
  double inertia = 0.0;              ///< The weighted sum of squared distances.
};

/// `weights` is null or has one entry per point, none negative and not all zero.
/// The result is the same at any thread count and on every CPU.
KMeansResult kmeans(PlanarPoints points, const float* weights, const KMeansOptions& options);

/// One run from the given centers, of which there are no more than distinct points. It ignores the
/// options for seeding.
KMeansResult refine_kmeans(PlanarPoints points, const float* weights, const FloatMatrix& centers,
                           const KMeansOptions& options);

/// The indices of up to `count` distinct, well-spread points: the seeding of k-means++. Each is the
/// best of `trials` draws. O(count trials) passes over the points.
std::vector<std::size_t> choose_seed_points(PlanarPoints points, const float* weights,
                                            std::size_t count, std::uint64_t seed, int trials = 1);

}  // namespace spectralcut::linalg
