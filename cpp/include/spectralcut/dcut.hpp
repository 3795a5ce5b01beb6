// The building blocks of Dcut thresholding (Zou, Chen, Feng, Liu and Tang), for study and for new
// methods. Matrices are row-major.
#pragma once

#include <optional>
#include <vector>

namespace spectralcut {

/// The two constants that the paper leaves open.
struct DcutOptions {
  /// The width that `gray_level_affinity` uses if `affinity_width` is not set.
  static constexpr double kTypicalWidth = 0.1;
  static constexpr double kDefaultRegularization = 1;

  /// The paper's K: sigma^2 as a fraction of the largest dissimilarity. If it is not set,
  /// thresholding tries several values and keeps the one with the greatest between-class variance.
  std::optional<double> affinity_width;
  /// The paper's mu, which is added to the diagonal of the Laplacian.
  std::optional<double> regularization;

  void validate() const;
};

/// S_ij = exp(-F_ij / (K max F)) with F_ij = min(h_i, h_j) (x_i - x_j)^2, for the `levels` x with
/// the `counts` h. The counts must be positive: an empty level has affinity 1 to every level.
std::vector<double> gray_level_affinity(const std::vector<double>& levels,
                                        const std::vector<double>& counts,
                                        const DcutOptions& options = {});

struct DcutEigenpairs {
  std::vector<double> values;   ///< Largest first.
  std::vector<double> vectors;  ///< One row per node, one unit column per value.
};

/// The `count` leading solutions of S x = lambda (D - S + mu I) x, where D holds the row sums of S.
/// `affinity` is S: square, symmetric and nowhere negative.
DcutEigenpairs dcut_eigenpairs(const std::vector<double>& affinity, int count,
                               const DcutOptions& options = {});

}  // namespace spectralcut
