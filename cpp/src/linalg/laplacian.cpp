#include <Eigen/SparseCholesky>
#include <algorithm>
#include <cmath>
#include <stdexcept>

#include "linalg/cut.hpp"

namespace spectralcut::linalg {
namespace {

using SparseMatrix = Eigen::SparseMatrix<double>;

// This shift, relative to the spectrum's width, makes the Laplacian definite. It is below the
// relevant eigengaps, yet leaves the factorization half of its significant digits.
constexpr double kRelativeShift = 1e-8;

double choose_shift(const std::vector<double>& diagonal, const std::vector<double>& mass) {
  double width = 0.0;
  for (std::size_t i = 0; i < mass.size(); ++i) width = std::max(width, diagonal[i] / mass[i]);
  return width > 0.0 ? kRelativeShift * width : 1.0;
}

/// The lower triangle of M^-1/2 (diag(diagonal) - W) M^-1/2 + shift I.
SparseMatrix build_shifted_laplacian(const std::vector<Edge>& edges,
                                     const std::vector<double>& diagonal,
                                     const std::vector<double>& scales, double shift) {
  const auto size = static_cast<int>(diagonal.size());
  std::vector<Eigen::Triplet<double>> entries;
  entries.reserve(edges.size() + diagonal.size());
  for (int i = 0; i < size; ++i)
    entries.emplace_back(i, i, diagonal[i] * scales[i] * scales[i] + shift);
  for (const Edge& edge : edges) {
    if (edge.a == edge.b) continue;
    entries.emplace_back(std::max(edge.a, edge.b), std::min(edge.a, edge.b),
                         -edge.weight * scales[edge.a] * scales[edge.b]);
  }
  SparseMatrix matrix(size, size);
  matrix.setFromTriplets(entries.begin(), entries.end());
  return matrix;
}

}  // namespace

Eigenpairs solve_laplacian_eigenproblem(const std::vector<Edge>& edges,
                                        const std::vector<double>& mass, std::size_t count,
                                        double tolerance, const std::vector<double>& potential) {
  const std::size_t size = mass.size();
  if (size == 0) return {};
  std::vector<double> diagonal = potential;
  diagonal.resize(size, 0.0);
  for (const Edge& edge : edges) {
    if (edge.a == edge.b) continue;
    diagonal[edge.a] += edge.weight;
    diagonal[edge.b] += edge.weight;
  }
  std::vector<double> scales(size);
  for (std::size_t i = 0; i < size; ++i) scales[i] = 1.0 / std::sqrt(mass[i]);
  const double shift = choose_shift(diagonal, mass);

  const Eigen::SimplicialLDLT<SparseMatrix> factor(
      build_shifted_laplacian(edges, diagonal, scales, shift));
  if (factor.info() != Eigen::Success)
    throw std::runtime_error("the graph's Laplacian is singular");
  const auto order = static_cast<Eigen::Index>(size);
  Eigen::VectorXd solution(order);
  const auto inverse = [&](const double* x, double* y) {
    solution = factor.solve(Eigen::Map<const Eigen::VectorXd>(x, order));
    std::copy_n(solution.data(), size, y);
  };

  Eigenpairs pairs = compute_largest_eigenpairs(inverse, size, count, tolerance);
  for (double& value : pairs.values) value = std::max(0.0, 1.0 / value - shift);
  scale_rows(pairs.vectors, scales);
  return pairs;
}

}  // namespace spectralcut::linalg
