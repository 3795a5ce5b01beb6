#pragma once

#include "linalg/matrix.hpp"

namespace spectralcut::linalg {

/// Solves A x = b for each row b of `rows`, and returns the solutions as rows. It reads the lower
/// triangle of the symmetric positive definite A. O(size^3). Unlike Eigen's LLT, it gives the same
/// bits on every CPU.
Matrix solve_positive_definite(Matrix a, Matrix rows);

}  // namespace spectralcut::linalg
