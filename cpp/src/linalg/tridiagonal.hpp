// The last step of both eigensolvers.
#pragma once

#include <cstddef>
#include <vector>

#include "linalg/eigensolver.hpp"

namespace spectralcut::linalg {

/// The `count` largest eigenpairs of a symmetric tridiagonal matrix with finite entries, in
/// O(count size^2). off_diagonal[i] is at (i, i + 1); entries past size - 1 are ignored.
Eigenpairs compute_tridiagonal_eigenpairs(std::vector<double> diagonal,
                                          std::vector<double> off_diagonal, std::size_t count);

}  // namespace spectralcut::linalg
