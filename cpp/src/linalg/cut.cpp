#include "linalg/cut.hpp"

#include <cmath>

namespace spectralcut::linalg {

Eigenpairs solve_cut_eigenproblem(Operator affinity, const std::vector<double>& degrees, double mu,
                                  std::size_t count, double tolerance) {
  const std::size_t size = degrees.size();
  std::vector<double> scales(size);
  for (std::size_t i = 0; i < size; ++i) {
    scales[i] = degrees[i] + mu > 0.0 ? 1.0 / std::sqrt(degrees[i] + mu) : 0.0;
  }
  std::vector<double> scaled(size);
  const auto normalized = [&](const double* x, double* y) {
    for (std::size_t i = 0; i < size; ++i) scaled[i] = scales[i] * x[i];
    affinity(scaled.data(), y);
    for (std::size_t i = 0; i < size; ++i) y[i] *= scales[i];
  };
  Eigenpairs pairs = compute_largest_eigenpairs(normalized, size, count, tolerance);
  scale_rows(pairs.vectors, scales);
  return pairs;
}

Eigenpairs solve_cut_eigenproblem(const Matrix& affinity, double mu, std::size_t count,
                                  double tolerance) {
  const auto product = [&](const double* x, double* y) { multiply(affinity, x, y); };
  const std::vector<double> ones(affinity.rows(), 1.0);
  std::vector<double> degrees(affinity.rows());
  product(ones.data(), degrees.data());
  return solve_cut_eigenproblem(product, degrees, mu, count, tolerance);
}

}  // namespace spectralcut::linalg
