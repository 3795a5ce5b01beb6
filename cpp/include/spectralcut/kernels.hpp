// The building blocks of `segment`, on dense matrices: kernel blocks and Nyström's method.
// They run the same single-precision loops as `segment` does.
#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

namespace spectralcut::kernels {

/// A row-major matrix. A set of points has a row for each.
struct Table {
  std::size_t rows = 0;
  std::size_t cols = 0;
  std::vector<double> values;
};

using Indices = std::vector<std::int64_t>;

/// The sample covariance of each class of points. Classes are numbered from 0, below 16.
std::vector<Table> class_covariances(const Table& points, const Indices& classes);

// Each block has a row for each of `landmarks`, which index the points, and a column per point.

/// exp(-d / 2), for the squared weighted Mahalanobis distance d of Chen and Wang (2008), or their
/// inner-product form about the origin. One class gives the ordinary Mahalanobis kernel.
Table wmd(const Table& points, const Indices& classes, const Indices& landmarks,
          bool inner_product);

/// exp(-chi^2 / alpha), for histograms with no negative entry.
Table chi2(const Table& histograms, const Indices& landmarks, double alpha);

/// 1 - r^2 / alpha, for the Euclidean distance r.
Table squared(const Table& points, const Indices& landmarks, double alpha);

struct NystromPairs {
  std::vector<double> values;  ///< Largest first.
  Table vectors;               ///< A column for each value, with x' (D + mu I) x = 1.
  bool one_shot;               ///< False if the kernel was indefinite and took two steps.
};

/// Up to `count` leading solutions of W x = nu (D + mu I) x, from one block of W alone.
NystromPairs nystrom(const Table& block, const Indices& landmarks, int count, double mu);

}  // namespace spectralcut::kernels
