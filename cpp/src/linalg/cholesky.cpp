#include "linalg/cholesky.hpp"

#include <cmath>

namespace spectralcut::linalg {

Matrix solve_positive_definite(Matrix a, Matrix rows) {
  const std::size_t size = a.rows();
  const auto substitute = [&](double* x, std::size_t count) {
    for (std::size_t j = 0; j < count; ++j) x[j] = (x[j] - dot(a.row(j), x, j)) / a(j, j);
  };
  for (std::size_t i = 0; i < size; ++i) {
    substitute(a.row(i), i);
    a(i, i) = std::sqrt(a(i, i) - dot(a.row(i), a.row(i), i));
  }
  for (std::size_t r = 0; r < rows.rows(); ++r) {
    double* x = rows.row(r);
    substitute(x, size);
    for (std::size_t i = size; i-- > 0;) {
      x[i] /= a(i, i);
      for (std::size_t j = 0; j < i; ++j) x[j] -= x[i] * a(i, j);
    }
  }
  return rows;
}

}  // namespace spectralcut::linalg
