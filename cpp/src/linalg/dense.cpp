// Eigen reduces the matrix to tridiagonal form; only the requested vectors are back-transformed.
#include <Eigen/Eigenvalues>
#include <algorithm>
#include <limits>
#include <stdexcept>

#include "core/dispatch.hpp"
#include "core/parallel.hpp"
#include "linalg/eigensolver.hpp"
#include "linalg/tridiagonal.hpp"

namespace spectralcut::linalg {
namespace {

/// Multiplies rows `first` and later by I - tau v v', where v is 1 followed by `tail`.
SPECTRALCUT_KERNEL void reflect_kernel(Matrix* vectors, std::size_t first, const double* tail,
                                       double tau, double* projection) {
  const std::size_t count = vectors->cols();
  std::copy_n(vectors->row(first), count, projection);
  for (std::size_t i = first + 1; i < vectors->rows(); ++i) {
    const double* row = vectors->row(i);
    const double weight = tail[i - first - 1];
#pragma omp simd
    for (std::size_t j = 0; j < count; ++j) projection[j] += weight * row[j];
  }
  for (std::size_t i = first; i < vectors->rows(); ++i) {
    double* row = vectors->row(i);
    const double weight = i == first ? tau : tau * tail[i - first - 1];
#pragma omp simd
    for (std::size_t j = 0; j < count; ++j) row[j] -= weight * projection[j];
  }
}

}  // namespace

Eigenpairs compute_dense_eigenpairs(const Matrix& symmetric, std::size_t count) {
  const std::size_t size = symmetric.rows();
  count = std::min(count, size);
  if (count == 0) return {{}, Matrix(size, 0)};
  const auto order = static_cast<Eigen::Index>(size);
  const Eigen::Map<const Eigen::MatrixXd> entries(symmetric.data(), order, order);
  if (!entries.allFinite())
    throw std::invalid_argument("the matrix must be finite, got NaN or inf");

  const double scale = std::max(entries.cwiseAbs().maxCoeff(), std::numeric_limits<double>::min());
  const Eigen::Tridiagonalization<Eigen::MatrixXd> reduction(entries / scale);
  const Eigen::MatrixXd& packed = reduction.packedMatrix();
  const Eigen::VectorXd taus = reduction.householderCoefficients();
  std::vector<double> diagonal(size);
  std::vector<double> off_diagonal(size);
  for (std::size_t i = 0; i < size; ++i) {
    const double* column = packed.data() + i * size;
    diagonal[i] = column[i] * scale;
    if (i + 1 < size) off_diagonal[i] = column[i + 1] * scale;
  }

  Eigenpairs pairs = compute_tridiagonal_eigenpairs(diagonal, off_diagonal, count);
  std::vector<double> projection(count);
  for (std::size_t i = size - 1; i-- > 0;) {
    poll_interrupt();
    dispatch<reflect_kernel>(&pairs.vectors, i + 1, packed.data() + i * size + i + 2,
                             taus.data()[i], projection.data());
  }
  return pairs;
}

}  // namespace spectralcut::linalg
