// Implicit QR steps with Wilkinson's shift (Golub and Van Loan, section 8.3). The rotations are
// recorded, then replayed backwards on the requested unit vectors only. That keeps the vectors of
// close eigenvalues orthogonal, skips all others, and vectorizes across columns.
#include "linalg/tridiagonal.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>
#include <stdexcept>

#include "core/dispatch.hpp"
#include "core/parallel.hpp"
#include "linalg/argsort.hpp"

namespace spectralcut::linalg {
namespace {

// Convergence is cubic and takes two steps per value on average; LAPACK gives up at 30 too.
constexpr std::size_t kMaxStepsPerValue = 30;
constexpr std::size_t kStripWidth = 16;

struct Rotation {
  double cos;
  double sin;
};

/// One QR step: it rotates rows (i, i + 1) for each i in [first, last).
struct Sweep {
  std::size_t first;
  std::size_t last;
};

struct RotationLog {
  std::vector<Sweep> sweeps;
  std::vector<Rotation> rotations;
};

void apply_qr_step(double* diagonal, double* off_diagonal, Sweep sweep, Rotation* rotations) {
  const double half_gap = (diagonal[sweep.last - 1] - diagonal[sweep.last]) / 2;
  const double corner = off_diagonal[sweep.last - 1] * off_diagonal[sweep.last - 1];
  const double root = std::copysign(std::sqrt(half_gap * half_gap + corner), half_gap);
  const double shift = diagonal[sweep.last] - corner / (half_gap + root);

  // The step is written on the shifted pivots, which keeps the chain of dependent operations short.
  double pivot = diagonal[sweep.first] - shift;
  double gamma = pivot;
  Rotation previous{1.0, 0.0};
  for (std::size_t i = sweep.first; i < sweep.last; ++i) {
    const double beta = off_diagonal[i];
    const double length = std::sqrt(pivot * pivot + beta * beta);
    const Rotation rotation{pivot / length, beta / length};
    if (i > sweep.first) off_diagonal[i - 1] = previous.sin * length;
    pivot = rotation.cos * (diagonal[i + 1] - shift) - rotation.sin * (previous.cos * beta);
    const double next_gamma = rotation.cos * pivot;
    diagonal[i] = gamma + (diagonal[i + 1] - next_gamma);
    gamma = next_gamma;
    previous = rotation;
    rotations[i - sweep.first] = rotation;
  }
  off_diagonal[sweep.last - 1] = previous.sin * pivot;
  diagonal[sweep.last] = gamma + shift;
}

/// Leaves the eigenvalues on the diagonal. The largest entry must be about 1.
RotationLog diagonalize(std::vector<double>& diagonal, std::vector<double>& off_diagonal) {
  // No step can shrink an off-diagonal entry below the rounding error of its diagonal neighbors.
  const auto is_negligible = [&](std::size_t i) {
    const double magnitude = std::max(std::abs(diagonal[i]) + std::abs(diagonal[i + 1]), 0.25);
    return std::abs(off_diagonal[i]) <= std::numeric_limits<double>::epsilon() * magnitude;
  };
  const std::size_t size = diagonal.size();
  RotationLog rotation_log;
  rotation_log.rotations.reserve(size * (size + 8) * 9 / 8);
  for (std::size_t last = size - 1; last > 0;) {
    if (is_negligible(last - 1)) {
      --last;
      continue;
    }
    if (rotation_log.sweeps.size() > kMaxStepsPerValue * size) {
      throw std::runtime_error("the tridiagonal eigensolver did not converge");
    }
    std::size_t first = last - 1;
    while (first > 0 && !is_negligible(first - 1)) --first;
    if (first > 0) off_diagonal[first - 1] = 0.0;
    const std::size_t recorded = rotation_log.rotations.size();
    rotation_log.rotations.resize(recorded + last - first);
    rotation_log.sweeps.push_back({first, last});
    apply_qr_step(diagonal.data(), off_diagonal.data(), {first, last},
                  &rotation_log.rotations[recorded]);
  }
  return rotation_log;
}

/// `strip` has kStripWidth columns. The row that two rotations share stays in registers.
SPECTRALCUT_KERNEL void replay_kernel(const RotationLog* rotation_log, double* strip) {
  const Rotation* rotation = rotation_log->rotations.data() + rotation_log->rotations.size();
  for (auto sweep = rotation_log->sweeps.rbegin(); sweep != rotation_log->sweeps.rend(); ++sweep) {
    std::array<double, kStripWidth> carried{};
#pragma omp simd
    for (std::size_t j = 0; j < kStripWidth; ++j) carried[j] = strip[sweep->last * kStripWidth + j];
    for (std::size_t i = sweep->last; i-- > sweep->first;) {
      --rotation;
      const double cos = rotation->cos;
      const double sin = rotation->sin;
      double* row = strip + i * kStripWidth;
#pragma omp simd
      for (std::size_t j = 0; j < kStripWidth; ++j) {
        const double upper = row[j];
        row[kStripWidth + j] = sin * upper + cos * carried[j];
        carried[j] = cos * upper - sin * carried[j];
      }
    }
#pragma omp simd
    for (std::size_t j = 0; j < kStripWidth; ++j)
      strip[sweep->first * kStripWidth + j] = carried[j];
  }
}

Matrix compute_eigenvectors(const RotationLog& rotation_log, const std::vector<std::size_t>& order,
                            std::size_t count) {
  Matrix vectors(order.size(), count);
  for (std::size_t first = 0; first < count; first += kStripWidth) {
    poll_interrupt();
    const std::size_t width = std::min(kStripWidth, count - first);
    Matrix strip(order.size(), kStripWidth);
    for (std::size_t j = 0; j < width; ++j) strip(order[first + j], j) = 1.0;
    dispatch<replay_kernel>(&rotation_log, strip.data());
    for (std::size_t i = 0; i < order.size(); ++i) {
      std::copy_n(strip.row(i), width, vectors.row(i) + first);
    }
  }
  return vectors;
}

}  // namespace

Eigenpairs compute_tridiagonal_eigenpairs(std::vector<double> diagonal,
                                          std::vector<double> off_diagonal, std::size_t count) {
  off_diagonal.resize(diagonal.size() - 1);
  // With entries of at most 1, squares neither overflow nor, unless negligible, underflow.
  double scale = std::numeric_limits<double>::min();
  for (const double entry : diagonal) scale = std::max(scale, std::abs(entry));
  for (const double entry : off_diagonal) scale = std::max(scale, std::abs(entry));
  for (double& entry : diagonal) entry /= scale;
  for (double& entry : off_diagonal) entry /= scale;
  const RotationLog rotation_log = diagonalize(diagonal, off_diagonal);

  const std::vector<std::size_t> order = argsort_descending(diagonal, diagonal.size());
  Eigenpairs pairs{std::vector<double>(count), compute_eigenvectors(rotation_log, order, count)};
  for (std::size_t j = 0; j < count; ++j) pairs.values[j] = diagonal[order[j]] * scale;
  return pairs;
}

}  // namespace spectralcut::linalg
