#include "graph/laplacian_solver.hpp"

#include <Eigen/SparseCholesky>
#include <algorithm>
#include <memory>
#include <numeric>

namespace spectralcut {
namespace {

using SparseMatrix = Eigen::SparseMatrix<double>;

SparseMatrix build_upper_laplacian(const std::vector<int>& permutation,
                                   const std::vector<linalg::Edge>& edges) {
  const auto size = static_cast<int>(permutation.size());
  std::vector<double> degrees(size);
  std::vector<Eigen::Triplet<double>> entries;
  entries.reserve(edges.size() + size);
  for (const linalg::Edge& edge : edges) {
    const auto [row, column] = std::minmax(permutation[edge.a], permutation[edge.b]);
    entries.emplace_back(row, column, -edge.weight);
    degrees[row] += edge.weight;
    degrees[column] += edge.weight;
  }
  for (int i = 0; i < size; ++i) entries.emplace_back(i, i, degrees[i]);
  SparseMatrix matrix(size, size);
  matrix.setFromTriplets(entries.begin(), entries.end());
  return matrix;
}

}  // namespace

LaplacianSolver::LaplacianSolver(std::size_t node_count, const std::vector<linalg::Edge>& edges)
    : permutation_(node_count) {
  std::iota(permutation_.begin(), permutation_.end(), 0);
  Eigen::PermutationMatrix<Eigen::Dynamic, Eigen::Dynamic, int> order;
  Eigen::AMDOrdering<int>()(build_upper_laplacian(permutation_, edges), order);
  for (int row = 0; row < order.size(); ++row) permutation_[order.indices()[row]] = row;
  set_edges(edges);
}

void LaplacianSolver::set_edges(const std::vector<linalg::Edge>& edges) {
  const SparseMatrix matrix = build_upper_laplacian(permutation_, edges);
  column_starts_.assign(matrix.outerIndexPtr(), matrix.outerIndexPtr() + matrix.cols() + 1);
  rows_.assign(matrix.innerIndexPtr(), matrix.innerIndexPtr() + matrix.nonZeros());
  entries_.assign(matrix.valuePtr(), matrix.valuePtr() + matrix.nonZeros());
}

LaplacianSolver::Solver LaplacianSolver::factorize(Values data_weights) const {
  const auto size = static_cast<int>(permutation_.size());
  SparseMatrix matrix = Eigen::Map<const SparseMatrix>(
      size, size, column_starts_.back(), column_starts_.data(), rows_.data(), entries_.data());
  for (int i = 0; i < size; ++i)
    matrix.valuePtr()[column_starts_[permutation_[i] + 1] - 1] += data_weights[i];
  using Factor = Eigen::SimplicialLDLT<SparseMatrix, Eigen::Upper, Eigen::NaturalOrdering<int>>;
  return [this, size, factor = std::make_shared<const Factor>(matrix),
          weights = std::move(data_weights)](const Values& targets) {
    Eigen::VectorXd right_side(size);
    for (int i = 0; i < size; ++i) right_side[permutation_[i]] = double{weights[i]} * targets[i];
    const Eigen::VectorXd solution = factor->solve(right_side);
    Values values(size);
    for (int i = 0; i < size; ++i) values[i] = static_cast<float>(solution[permutation_[i]]);
    return values;
  };
}

}  // namespace spectralcut
