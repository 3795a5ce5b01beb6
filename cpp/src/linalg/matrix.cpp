#include "linalg/matrix.hpp"

#include <array>
#include <cmath>

#include "core/dispatch.hpp"

namespace spectralcut::linalg {
namespace {

// Two AVX-512 registers of partial sums. Fixed, so that every instruction set rounds alike.
constexpr std::size_t kLanes = 16;

SPECTRALCUT_KERNEL double dot_kernel(const double* a, const double* b, std::size_t size) {
  std::array<double, kLanes> sums{};
  std::size_t i = 0;
  for (; i + kLanes <= size; i += kLanes) {
#pragma omp simd
    for (std::size_t lane = 0; lane < kLanes; ++lane) sums[lane] += a[i + lane] * b[i + lane];
  }
  double remainder_sum = 0.0;
  for (; i < size; ++i) remainder_sum += a[i] * b[i];
  std::array<double, 4> folded{};
#pragma omp simd
  for (std::size_t lane = 0; lane < 4; ++lane) {
    folded[lane] = (sums[lane] + sums[lane + 8]) + (sums[lane + 4] + sums[lane + 12]);
  }
  return (folded[0] + folded[2]) + (folded[1] + folded[3]) + remainder_sum;
}

SPECTRALCUT_KERNEL void multiply_kernel(const Matrix* matrix, const double* x, double* y) {
  for (std::size_t i = 0; i < matrix->rows(); ++i) {
    y[i] = dot_kernel(matrix->row(i), x, matrix->cols());
  }
}

// Four rows a pass, to load and store y a quarter as often.
SPECTRALCUT_KERNEL void add_rows_kernel(const Matrix* matrix, const double* weights, double* y) {
  const std::size_t size = matrix->cols();
  std::size_t i = 0;
  for (; i + 4 <= matrix->rows(); i += 4) {
    const double* row = matrix->row(i);
    const double w0 = weights[i];
    const double w1 = weights[i + 1];
    const double w2 = weights[i + 2];
    const double w3 = weights[i + 3];
#pragma omp simd
    for (std::size_t j = 0; j < size; ++j) {
      y[j] +=
          (w0 * row[j] + w1 * row[size + j]) + (w2 * row[2 * size + j] + w3 * row[3 * size + j]);
    }
  }
  for (; i < matrix->rows(); ++i) {
    const double* row = matrix->row(i);
    const double weight = weights[i];
#pragma omp simd
    for (std::size_t j = 0; j < size; ++j) y[j] += weight * row[j];
  }
}

double compute_inverse_length(double squared_length) {
  return squared_length > 0.0 ? 1.0 / std::sqrt(squared_length) : 0.0;
}

}  // namespace

double dot(const double* a, const double* b, std::size_t size) {
  return dispatch<dot_kernel>(a, b, size);
}

void multiply(const Matrix& matrix, const double* x, double* y) {
  dispatch<multiply_kernel>(&matrix, x, y);
}

void add_rows(const Matrix& matrix, const double* weights, double* y) {
  dispatch<add_rows_kernel>(&matrix, weights, y);
}

Matrix multiply(const Matrix& left, const Matrix& right) {
  Matrix product(left.rows(), right.cols());
  for (std::size_t i = 0; i < left.rows(); ++i) add_rows(right, left.row(i), product.row(i));
  return product;
}

void scale_rows(Matrix& matrix, const std::vector<double>& scales) {
  for (std::size_t i = 0; i < matrix.rows(); ++i) {
    for (std::size_t j = 0; j < matrix.cols(); ++j) matrix(i, j) *= scales[i];
  }
}

void normalize_rows(Matrix& matrix) {
  for (std::size_t i = 0; i < matrix.rows(); ++i) {
    double* row = matrix.row(i);
    double squared_length = 0.0;
    for (std::size_t j = 0; j < matrix.cols(); ++j) squared_length += row[j] * row[j];
    const double scale = compute_inverse_length(squared_length);
    for (std::size_t j = 0; j < matrix.cols(); ++j) row[j] *= scale;
  }
}

void normalize_columns(Matrix& matrix) {
  std::vector<double> scales(matrix.cols(), 0.0);
  for (std::size_t i = 0; i < matrix.rows(); ++i) {
    for (std::size_t j = 0; j < matrix.cols(); ++j) scales[j] += matrix(i, j) * matrix(i, j);
  }
  for (double& scale : scales) scale = compute_inverse_length(scale);
  for (std::size_t i = 0; i < matrix.rows(); ++i) {
    for (std::size_t j = 0; j < matrix.cols(); ++j) matrix(i, j) *= scales[j];
  }
}

}  // namespace spectralcut::linalg
