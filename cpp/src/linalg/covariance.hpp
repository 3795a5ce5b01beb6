// Moments of point sets, and the linear maps that scale or whiten them.
#pragma once

#include <vector>

#include "linalg/kmeans.hpp"

namespace spectralcut::linalg {

struct Moments {
  std::size_t count = 0;
  std::vector<double> mean;
  Matrix covariance;  ///< Normalized by count - 1; zero for fewer than two points.
};

Moments compute_moments(PlanarPoints points);
inline Moments compute_moments(const FloatMatrix& columns) {
  return compute_moments(as_planar_points(columns));
}

/// Returns map covariance map', the covariance of the mapped points.
Matrix transform_covariance(const Matrix& map, const Matrix& covariance);

/// Returns V L^exponent V' for symmetric = V L V'. Numerically zero eigenvalues stay zero.
Matrix compute_matrix_power(const Matrix& symmetric, double exponent);

Matrix make_diagonal(const std::vector<double>& entries);
double compute_trace(const Matrix& matrix);
void add_to_diagonal(Matrix& matrix, double value);
/// Computes sum += factor term.
void add_scaled(Matrix& sum, double factor, const Matrix& term);

/// Maps a column x to matrix (x - origin). An empty `origin` is zero.
struct AffineMap {
  FloatMatrix matrix;
  std::vector<float> origin{};

  FloatMatrix apply(PlanarPoints points) const;
  /// Adds the mapped points to `output`, whose rows are `stride` apart. `points` may hold a subset
  /// of the input coordinates, from `first_dim` on.
  void accumulate(PlanarPoints points, float* output, std::size_t stride,
                  std::size_t first_dim = 0) const;
};

}  // namespace spectralcut::linalg
