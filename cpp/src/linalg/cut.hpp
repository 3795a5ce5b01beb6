// The eigenproblems of graph cuts.
#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "linalg/eigensolver.hpp"

namespace spectralcut::linalg {

/// The leading solutions of S x = nu (D + mu I) x, scaled so that x' (D + mu I) x = 1. D holds the
/// `degrees`, the row sums of the affinity S. A node with degree + mu <= 0 gets a row of zeros.
///
/// mu = 0 is the normalized cut. mu > 0 is Dcut: its S x = lambda (D - S + mu I) x has the same
/// vectors in the same order, with lambda = nu / (1 - nu), so no factorization is needed.
Eigenpairs solve_cut_eigenproblem(Operator affinity, const std::vector<double>& degrees, double mu,
                                  std::size_t count, double tolerance = kEigenTolerance);

/// The overload for a dense symmetric `affinity` matrix.
Eigenpairs solve_cut_eigenproblem(const Matrix& affinity, double mu, std::size_t count,
                                  double tolerance = kEigenTolerance);

/// An undirected edge, listed once. The weights of repeated edges add up; loops are ignored.
struct Edge {
  std::int32_t a;
  std::int32_t b;
  double weight;  ///< Non-negative.
};

/// The smallest solutions, smallest first, of (D - W + diag(potential)) x = lambda diag(mass) x on
/// a sparse graph, scaled so that x' diag(mass) x = 1. Masses are positive. `potential` is empty or
/// non-negative; without it each connected component gives one lambda = 0.
///
/// Sparse graphs have tiny gaps at this end of the spectrum, so this runs Lanczos on the inverse,
/// through a sparse Cholesky factor.
Eigenpairs solve_laplacian_eigenproblem(const std::vector<Edge>& edges,
                                        const std::vector<double>& mass, std::size_t count,
                                        double tolerance = kEigenTolerance,
                                        const std::vector<double>& potential = {});

}  // namespace spectralcut::linalg
