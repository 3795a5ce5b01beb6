// Eigenpairs of real symmetric matrices and operators.
#pragma once

#include <cstddef>
#include <vector>

#include "core/function_ref.hpp"
#include "linalg/matrix.hpp"

namespace spectralcut::linalg {

struct Eigenpairs {
  std::vector<double> values;  ///< Largest first, unless the function says otherwise.
  Matrix vectors;              ///< size x count: column j belongs to values[j], row i to node i.
};

/// Writes A x to y, which never overlaps x.
using Operator = FunctionRef<void(const double* x, double* y)>;

/// The `count` largest eigenpairs of a symmetric matrix (all of them by default), in O(size^3).
/// Throws std::invalid_argument if an entry is not finite.
Eigenpairs compute_dense_eigenpairs(const Matrix& symmetric,
                                    std::size_t count = static_cast<std::size_t>(-1));

constexpr double kEigenTolerance = 1e-9;

/// The min(count, size) algebraically largest eigenpairs of a symmetric operator, repeated ones
/// included, by Lanczos iteration. Each has |A v - value v| <= tolerance |value|, or is as exact as
/// the operator's own rounding allows. The same bits on every CPU, if the operator's are.
///
/// It takes two to four products per pair for well-separated eigenvalues, and otherwise
/// 1/sqrt(relative gap). If the result fails a residual check, it falls back to the dense solver,
/// or throws std::runtime_error if the operator is too large for that.
Eigenpairs compute_largest_eigenpairs(Operator apply, std::size_t size, std::size_t count,
                                      double tolerance = kEigenTolerance);

}  // namespace spectralcut::linalg
