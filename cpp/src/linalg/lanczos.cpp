// Lanczos iteration with full reorthogonalization (Parlett, The Symmetric Eigenvalue Problem,
// chapter 13). One start vector finds one copy of a repeated eigenvalue, so a converged run is
// followed by short runs in the orthogonal complement of its result.
#include <algorithm>
#include <cmath>
#include <optional>
#include <stdexcept>
#include <string>

#include "core/parallel.hpp"
#include "core/random.hpp"
#include "linalg/argsort.hpp"
#include "linalg/eigensolver.hpp"
#include "linalg/tridiagonal.hpp"

namespace spectralcut::linalg {
namespace {

// Values below this fraction of the operator's norm are rounding error.
constexpr double kRoundoff = 1e-14;
// The final residual check allows for operators that compute in single precision.
constexpr double kOperatorNoise = 1e-5;
// The probability that a run misses an eigenvector because it starts almost orthogonal to it.
constexpr double kMissProbability = 1e-4;
// Bounds the basis and the dense fallback: at this size each takes seconds.
constexpr std::size_t kMaxDimension = 4096;

/// Eigenpairs in the order found, with one vector per row.
struct ConvergedPairs {
  std::vector<double> values;
  Matrix rows;
};

/// An orthonormal Krylov basis orthogonal to the pairs found so far, and the operator's tridiagonal
/// form on it.
class KrylovBasis {
 public:
  KrylovBasis(Operator apply, const ConvergedPairs& converged, Random& random)
      : apply_(apply),
        locked_(converged.rows),
        random_(random),
        size_(converged.rows.cols()),
        basis_(0, size_),
        next_(size_) {
    for (const double value : converged.values) norm_ = std::max(norm_, std::abs(value));
  }

  std::size_t step_count() const { return basis_.rows(); }
  bool is_complete() const { return step_count() + locked_.rows() == size_; }
  double last_diagonal() const { return diagonal_.back(); }
  double last_off_diagonal() const { return off_diagonal_.empty() ? 0.0 : off_diagonal_.back(); }

  void step() {
    poll_interrupt();
    const double beta = last_off_diagonal();
    const double scale = 1.0 / (beta > 0.0 ? beta : restart_randomly());
    basis_.resize_rows(step_count() + 1);
    double* current = basis_.row(step_count() - 1);
    for (std::size_t i = 0; i < size_; ++i) current[i] = next_[i] * scale;

    apply_(current, next_.data());
    const double diagonal = dot(current, next_.data(), size_);
    const double* previous = step_count() > 1 ? current - size_ : current;
    for (std::size_t i = 0; i < size_; ++i) next_[i] -= diagonal * current[i] + beta * previous[i];
    const double length = orthogonalize_next();
    if (!std::isfinite(length))
      throw std::invalid_argument("the matrix must be finite, got NaN or inf");
    norm_ = std::max({norm_, std::abs(diagonal), length});
    diagonal_.push_back(diagonal);
    off_diagonal_.push_back(length > kRoundoff * norm_ && !is_complete() ? length : 0.0);
  }

  /// Adds the `count` largest Ritz pairs to `converged` if all have converged.
  bool extract_converged(std::size_t count, double tolerance, ConvergedPairs& converged) const {
    const Eigenpairs ritz = compute_tridiagonal_eigenpairs(diagonal_, off_diagonal_, count);
    for (std::size_t j = 0; j < count; ++j) {
      const double residual = last_off_diagonal() * std::abs(ritz.vectors(step_count() - 1, j));
      if (residual > std::max(tolerance * std::abs(ritz.values[j]), kRoundoff * norm_))
        return false;
    }
    const Matrix weights = transposed<double>(ritz.vectors);
    for (std::size_t j = 0; j < count; ++j) {
      converged.values.push_back(ritz.values[j]);
      converged.rows.resize_rows(converged.values.size());
      add_rows(basis_, weights.row(j), converged.rows.row(converged.values.size() - 1));
    }
    return true;
  }

 private:
  /// Continues from a random vector, at the start and when the basis spans an invariant subspace.
  double restart_randomly() {
    for (double& entry : next_) entry = random_.uniform() - 0.5;
    return orthogonalize_next();
  }

  /// Returns the remaining length. A pass that cancels most of the vector is repeated.
  double orthogonalize_next() {
    double length = std::sqrt(dot(next_.data(), next_.data(), size_));
    for (int pass = 0; pass < 3; ++pass) {
      project_out(locked_);
      project_out(basis_);
      const double before = length;
      length = std::sqrt(dot(next_.data(), next_.data(), size_));
      if (length >= 0.7 * before) break;
    }
    return length;
  }

  void project_out(const Matrix& rows) {
    overlaps_.resize(rows.rows());
    multiply(rows, next_.data(), overlaps_.data());
    for (double& overlap : overlaps_) overlap = -overlap;
    add_rows(rows, overlaps_.data(), next_.data());
  }

  Operator apply_;
  const Matrix& locked_;
  Random& random_;
  std::size_t size_;
  Matrix basis_;
  std::vector<double> next_;
  std::vector<double> overlaps_;
  std::vector<double> diagonal_;
  std::vector<double> off_diagonal_;
  double norm_ = 0.0;
};

/// Tests that no eigenvalue is at or above `bound`. Basis vector j is p_j(A) times the start vector
/// and has unit length, so the start vector's component along such an eigenvector is at most
/// 1/p_j(bound), as long as no root of p_j exceeds `bound`. For a random start that component is
/// about 1/sqrt(size).
class UpperBoundTest {
 public:
  UpperBoundTest(double bound, std::size_t size)
      : bound_(bound), required_growth_(std::sqrt(static_cast<double>(size)) / kMissProbability) {}

  /// Call it after each Lanczos step. Returns true once the bound is proven.
  bool update(const KrylovBasis& krylov) {
    if (refuted_) return false;
    const double scaled = (bound_ - krylov.last_diagonal()) * value_ - previous_term_;
    const double beta = krylov.last_off_diagonal();
    refuted_ = scaled <= 0.0;
    if (refuted_) return false;
    if (scaled >= required_growth_ * beta) return true;
    previous_term_ = beta * value_;
    value_ = scaled / beta;
    return false;
  }

 private:
  double bound_;
  double required_growth_;
  double value_ = 1.0;
  double previous_term_ = 0.0;
  bool refuted_ = false;
};

/// Adds the next `count` pairs to `converged`. Returns false if `bound_test` rules them out.
bool find_pairs(Operator apply, std::size_t count, double tolerance, Random& random,
                ConvergedPairs& converged,
                std::optional<UpperBoundTest> bound_test = std::nullopt) {
  KrylovBasis krylov(apply, converged, random);
  // A check costs O(steps^2), so the checks are spaced geometrically.
  std::size_t next_check = bound_test ? 16 : count + count / 2 + 6;
  while (krylov.step_count() < std::max(kMaxDimension, 2 * count)) {
    krylov.step();
    if (bound_test && bound_test->update(krylov)) return false;
    if (krylov.step_count() < next_check && !krylov.is_complete()) continue;
    if (krylov.extract_converged(count, tolerance, converged)) return true;
    next_check += next_check / 5 + 2;
  }
  throw std::runtime_error("the eigensolver did not converge; the graph is almost disconnected");
}

double find_max_magnitude(const std::vector<double>& values) {
  const auto [low, high] = std::minmax_element(values.begin(), values.end());
  return std::max(-*low, *high);
}

void find_repeated_pairs(Operator apply, std::size_t count, double tolerance, Random& random,
                         ConvergedPairs& converged) {
  const std::size_t size = converged.rows.cols();
  while (converged.values.size() < size) {
    // Only a copy of a value clearly above the last requested one would change the result.
    std::vector<std::size_t> requested = argsort_descending(converged.values, count);
    const double last = converged.values[requested.back()];
    const double margin =
        std::max(tolerance * std::abs(last), kRoundoff * find_max_magnitude(converged.values));
    while (!requested.empty() && converged.values[requested.back()] <= last + 4 * margin)
      requested.pop_back();
    if (requested.empty()) return;
    const UpperBoundTest bound_test(converged.values[requested.back()] - 2 * margin, size);
    if (!find_pairs(apply, 1, tolerance, random, converged, bound_test)) return;
    if (converged.values.back() <= last + margin) return;
  }
}

/// Lanczos estimates its residuals; this measures them, with one product on the vectors' sum.
bool is_residual_small(Operator apply, const ConvergedPairs& converged, double tolerance) {
  const std::size_t size = converged.rows.cols();
  std::vector<double> weights(converged.values.size(), -1.0);
  std::vector<double> negated_sum(size, 0.0);
  std::vector<double> residual(size);
  add_rows(converged.rows, weights.data(), negated_sum.data());
  apply(negated_sum.data(), residual.data());
  add_rows(converged.rows, converged.values.data(), residual.data());
  const double allowed = (tolerance + kOperatorNoise) *
                         static_cast<double>(converged.values.size()) *
                         find_max_magnitude(converged.values);
  return std::sqrt(dot(residual.data(), residual.data(), size)) <= allowed;
}

Eigenpairs solve_densely(Operator apply, std::size_t size, std::size_t count) {
  if (size > kMaxDimension) throw std::runtime_error("the eigensolver failed its residual check");
  Matrix matrix(size, size);
  std::vector<double> unit(size, 0.0);
  for (std::size_t i = 0; i < size; ++i) {
    poll_interrupt();
    unit[i] = 1.0;
    apply(unit.data(), matrix.row(i));
    unit[i] = 0.0;
    for (std::size_t j = 0; j < i; ++j)
      matrix(i, j) = matrix(j, i) = (matrix(i, j) + matrix(j, i)) / 2;
  }
  return compute_dense_eigenpairs(matrix, count);
}

}  // namespace

Eigenpairs compute_largest_eigenpairs(Operator apply, std::size_t size, std::size_t count,
                                      double tolerance) {
  count = std::min(count, size);
  if (count == 0) return {{}, Matrix(size, 0)};
  Random random(0);
  ConvergedPairs converged{{}, Matrix(0, size)};
  find_pairs(apply, count, tolerance, random, converged);
  find_repeated_pairs(apply, count, tolerance, random, converged);
  if (!is_residual_small(apply, converged, tolerance)) return solve_densely(apply, size, count);

  Eigenpairs pairs{{}, Matrix(size, count)};
  for (const std::size_t source : argsort_descending(converged.values, count)) {
    for (std::size_t i = 0; i < size; ++i)
      pairs.vectors(i, pairs.values.size()) = converged.rows(source, i);
    pairs.values.push_back(converged.values[source]);
  }
  return pairs;
}

}  // namespace spectralcut::linalg
