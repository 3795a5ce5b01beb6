// The two graphs on the landmarks. Each function reads the model's landmarks and width, and
// returns the leading solutions of S x = nu (D + mu I) x, with mu as a fraction of the mean degree.
#pragma once

#include <vector>

#include "engines/cluster/points.hpp"
#include "linalg/eigensolver.hpp"

namespace spectralcut::engines::cluster {

/// The sample of distinct points that a model is fitted to.
struct PointSample {
  FloatMatrix planes;
  /// The number of sample points that are nearest to each landmark.
  std::vector<double> landmark_masses;
  /// The same count with duplicates, which only distinguishes a separated group from an outlier.
  std::vector<double> landmark_point_counts;
  bool is_exact = false;                 ///< Every point coincides with its landmark.
  float max_squared_distance = 0.0F;     ///< Between a point and its landmark.
  Vector<std::int32_t> landmark_groups;  ///< See find_separated_groups.
};

NeighborKernel choose_kernel(const PointSample& sample, const ClusterModel& model,
                             std::optional<int> neighbors);

/// Two landmarks are adjacent if a point of `sample` has both among its nearest.
linalg::Eigenpairs cut_neighbor_graph(const PointSample& sample, const ClusterModel& model,
                                      double mu, std::size_t count, int threads);

/// Landmark i represents masses[i] points. The vectors are ready for Nystrom's extension: their
/// rows are multiplied by the masses and their columns divided by the eigenvalues. Without
/// `has_self_loops` the diagonal is 0, as in scikit-learn.
linalg::Eigenpairs cut_gaussian_graph(const std::vector<double>& masses, const ClusterModel& model,
                                      double mu, std::size_t count, bool has_self_loops);

/// Returns a Gaussian width, in the points' units, that covers a typical landmark's neighbors.
double choose_sigma(const ClusterModel& model);

/// The model's landmarks as dims x count.
FloatMatrix get_landmark_planes(const ClusterModel& model);

/// The factor on a squared distance in the model's units that gives the Gaussian's exponent.
float compute_gaussian_rate(const ClusterModel& model);

}  // namespace spectralcut::engines::cluster
