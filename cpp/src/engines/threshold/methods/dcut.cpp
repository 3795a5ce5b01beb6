#include "spectralcut/dcut.hpp"

#include <array>
#include <cmath>
#include <numeric>
#include <utility>

#include "core/compiler.hpp"
#include "core/errors.hpp"
#include "engines/threshold/methods/interval_dp.hpp"
#include "engines/threshold/methods/methods.hpp"
#include "linalg/cut.hpp"

namespace spectralcut::engines::threshold {
namespace {

using linalg::Matrix;

/// The search over kWidths uses a smaller graph, so that it takes about as long as one width.
constexpr int kSearchNodeCount = 64;
constexpr int kNodesPerClass = 4;
/// Few classes need a wide affinity, and many classes a narrow one.
constexpr std::array<double, 5> kWidths{0.64, 0.16, 0.04, 0.01, 0.0025};
/// The eigensolver tolerance; much smaller than the error that would change a cut.
constexpr double kCutTolerance = 1e-4;
/// The size limit of the public functions: the matrix then takes 128 MB.
constexpr std::size_t kMaxLevels = 4096;

SPECTRALCUT_KERNEL void fill_affinity(const double* level, const double* count, Index size,
                                      double width, double* SPECTRALCUT_RESTRICT affinity) {
  double largest = 0;
  for (Index i = 0; i < size; ++i) {
    double* row = affinity + i * size;
#pragma omp simd reduction(max : largest)
    for (Index j = 0; j < size; ++j) {
      row[j] = simd_min(count[i], count[j]) * ((level[i] - level[j]) * (level[i] - level[j]));
      largest = simd_max(largest, row[j]);
    }
  }
  const double scale = largest > 0 ? -1 / (width * largest) : 0;
#pragma omp simd
  for (Index i = 0; i < size * size; ++i) affinity[i] = precise_exp(affinity[i] * scale);
}

double get_regularization(const DcutOptions& options) {
  return options.regularization.value_or(DcutOptions::kDefaultRegularization);
}

/// The paper does not say how the vectors are scaled. Here they have unit length.
linalg::Eigenpairs compute_unit_eigenpairs(const Matrix& affinity, int count,
                                           const DcutOptions& options, double tolerance) {
  auto pairs =
      linalg::solve_cut_eigenproblem(affinity, get_regularization(options), count, tolerance);
  linalg::normalize_columns(pairs.vectors);
  return pairs;
}

/// Returns a unit row for each node. Higher eigenvectors oscillate at sparse levels, so each is
/// first scaled by the fourth root of the ratio of its eigenvalue to the second one.
Matrix embed_nodes(linalg::Eigenpairs pairs) {
  Matrix rows = std::move(pairs.vectors);
  for (std::size_t column = 2; column < rows.cols(); ++column) {
    const double value = std::abs(pairs.values[column]);
    const double damping = value < pairs.values[1] ? fourth_root(value / pairs.values[1]) : 1;
    for (std::size_t i = 0; i < rows.rows(); ++i) rows(i, column) *= damping;
  }
  linalg::normalize_rows(rows);
  return rows;
}

/// The k-means criterion of a class of weighted rows, up to a constant.
struct RowGain {
  static constexpr bool kMonge = false;
  const double* squared_sums;  ///< Indexed by a class's first node (row) and end (column).
  const double* weight_below;
  int stride;

  SPECTRALCUT_KERNEL double operator()(int first, int end) const {
    return squared_sums[first * stride + end] /
           simd_max(weight_below[end] - weight_below[first], 1.0);
  }
};

SPECTRALCUT_KERNEL void add_squared_differences(const double* prefix_sums, int stride,
                                                double* SPECTRALCUT_RESTRICT table) {
  for (int first = 0; first < stride; ++first) {
#pragma omp simd
    for (int end = first + 1; end < stride; ++end) {
      table[first * stride + end] +=
          (prefix_sums[end] - prefix_sums[first]) * (prefix_sums[end] - prefix_sums[first]);
    }
  }
}

/// The Dcut of one set of nodes, at any affinity width.
class DcutGraph {
 public:
  DcutGraph(const Levels& nodes, int classes, const DcutOptions& options, Scratch& scratch)
      : nodes_(nodes),
        classes_(classes),
        options_(options),
        scratch_(scratch),
        moments_(accumulate_moments(nodes, scratch)),
        weight_below_(accumulate_weights()),
        affinity_(nodes.size, nodes.size),
        stride_(nodes.size + 1),
        prefix_sums_(scratch.allocate<double>(stride_)),
        table_(scratch.allocate<double>(Index{stride_} * stride_)) {}

  Cuts cut(double width) {
    dispatch<fill_affinity>(nodes_.position, nodes_.count, nodes_.size, width, affinity_.data());
    return cluster_rows(
        embed_nodes(compute_unit_eigenpairs(affinity_, classes_, options_, kCutTolerance)));
  }

  /// Between-class variance, up to constants.
  double separation(Cuts cuts) const {
    const VarianceGain gain{moments_};
    double sum = 0;
    int first = 0;
    for (const int cut : cuts) sum += gain(std::exchange(first, cut), cut);
    return sum + gain(first, nodes_.size);
  }

 private:
  /// Nodes have equal weights, as in the paper. With two classes the weights are the pixel counts,
  /// because a sparse tail of bright debris would otherwise take a class.
  const double* accumulate_weights() const {
    if (classes_ == 2) return moments_.count;
    auto* below = scratch_.allocate<double>(nodes_.size + 1);
    std::iota(below, below + nodes_.size + 1, 0.0);
    return below;
  }

  /// Exact k-means of the rows, among the classes that are intervals.
  Cuts cluster_rows(const Matrix& rows) {
    std::fill_n(table_, stride_ * stride_, 0.0);
    prefix_sums_[0] = 0;
    for (std::size_t column = 0; column < rows.cols(); ++column) {
      for (int i = 0; i < nodes_.size; ++i) {
        prefix_sums_[i + 1] =
            prefix_sums_[i] + (weight_below_[i + 1] - weight_below_[i]) * rows(i, column);
      }
      dispatch<add_squared_differences>(prefix_sums_, stride_, table_);
    }
    return find_best_cuts(RowGain{table_, weight_below_, stride_}, nodes_, classes_, scratch_);
  }

  const Levels& nodes_;
  int classes_;
  const DcutOptions& options_;
  Scratch& scratch_;
  CumulativeMoments moments_;
  const double* weight_below_;
  Matrix affinity_;
  int stride_;
  double* prefix_sums_;
  double* table_;
};

Matrix to_affinity_matrix(const std::vector<double>& entries) {
  const auto size = static_cast<std::size_t>(std::sqrt(static_cast<double>(entries.size())));
  if (size * size != entries.size())
    fail("affinity must be square, got ", entries.size(), " entries");
  require_between<std::size_t>("the size of affinity", size, 1, kMaxLevels);
  Matrix affinity(size, size);
  for (std::size_t i = 0; i < size; ++i) {
    for (std::size_t j = 0; j < size; ++j) {
      const double entry = affinity(i, j) = entries[i * size + j];
      if (!(entry >= 0 && std::isfinite(entry))) {
        fail("affinity must be finite and not negative, got ", entry, " at (", i, ", ", j, ")");
      }
      if (std::abs(entry - entries[j * size + i]) > 1e-6 * entry) {
        fail("affinity must be symmetric, but (", i, ", ", j, ") differs from its mirror image");
      }
    }
  }
  return affinity;
}

}  // namespace

Cuts find_dcut_cuts(const Levels& levels, int classes, const DcutOptions& options,
                    Scratch& scratch) {
  const int node_count =
      options.affinity_width ? kByteLevels : std::max(kSearchNodeCount, kNodesPerClass * classes);
  const Nodes nodes =
      build_graph_nodes(Distribution(levels, scratch), node_count, classes, scratch);
  DcutGraph graph(nodes, classes, options, scratch);
  if (options.affinity_width) return nodes.to_level_cuts(graph.cut(*options.affinity_width));
  Cuts best;
  double best_separation = -1;
  for (const double width : kWidths) {
    const Cuts cuts = graph.cut(width);
    if (const double separation = graph.separation(cuts); separation > best_separation) {
      best_separation = separation;
      best = cuts;
    }
  }
  return nodes.to_level_cuts(best);
}

}  // namespace spectralcut::engines::threshold

namespace spectralcut {

namespace internal = engines::threshold;

void DcutOptions::validate() const {
  if (affinity_width) require_between("affinity_width", *affinity_width, 1e-6, 1e6);
  if (regularization) require_between("regularization", *regularization, 1e-6, 1e6);
}

std::vector<double> gray_level_affinity(const std::vector<double>& levels,
                                        const std::vector<double>& counts,
                                        const DcutOptions& options) {
  options.validate();
  const std::size_t size = levels.size();
  require_between<std::size_t>("the number of levels", size, 1, internal::kMaxLevels);
  if (counts.size() != size)
    fail("counts must have one entry for each of the ", size, " levels, got ", counts.size());
  for (std::size_t i = 0; i < size; ++i) {
    require_between("levels", levels[i], -1e100, 1e100);
    if (!(counts[i] > 0 && counts[i] < 1e100)) {
      fail("counts must be positive, got ", counts[i], ": leave the empty levels out");
    }
  }
  std::vector<double> affinity(size * size);
  dispatch<internal::fill_affinity>(levels.data(), counts.data(), static_cast<Index>(size),
                                    options.affinity_width.value_or(DcutOptions::kTypicalWidth),
                                    affinity.data());
  return affinity;
}

DcutEigenpairs dcut_eigenpairs(const std::vector<double>& affinity, int count,
                               const DcutOptions& options) {
  options.validate();
  const linalg::Matrix matrix = internal::to_affinity_matrix(affinity);
  require_between("count", count, 1, static_cast<int>(matrix.rows()));
  auto [values, vectors] =
      internal::compute_unit_eigenpairs(matrix, count, options, linalg::kEigenTolerance);
  for (double& value : values) value /= 1 - value;
  return {values, {vectors.data(), vectors.data() + matrix.rows() * count}};
}

}  // namespace spectralcut
