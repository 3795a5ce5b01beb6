// Selection of matrix rows and columns by lists of indices.
#pragma once

#include <cstdint>
#include <numeric>
#include <vector>

#include "linalg/kmeans.hpp"

namespace spectralcut::linalg {

using IndexList = std::vector<std::int32_t>;

/// Returns 0, 1, ..., count - 1.
inline IndexList make_index_range(std::size_t count) {
  IndexList indices(count);
  std::iota(indices.begin(), indices.end(), 0);
  return indices;
}

/// Returns the indices below `count` that satisfy `predicate`, in ascending order.
template <class Predicate>
IndexList find_indices(std::size_t count, Predicate predicate) {
  IndexList indices;
  for (std::size_t i = 0; i < count; ++i) {
    if (predicate(i)) indices.push_back(static_cast<std::int32_t>(i));
  }
  return indices;
}

inline FloatMatrix select_columns(PlanarPoints points, const IndexList& indices) {
  FloatMatrix selected(points.dims, indices.size());
  for (std::size_t d = 0; d < points.dims; ++d) {
    const float* input = points.plane(d);
    float* output = selected.row(d);
    for (std::size_t i = 0; i < indices.size(); ++i) output[i] = input[indices[i]];
  }
  return selected;
}

inline FloatMatrix select_columns(const FloatMatrix& matrix, const IndexList& indices) {
  return select_columns(as_planar_points(matrix), indices);
}

inline void append_row(FloatMatrix& matrix, const float* values) {
  matrix.resize_rows(matrix.rows() + 1);
  std::copy_n(values, matrix.cols(), matrix.row(matrix.rows() - 1));
}

inline FloatMatrix select_rows(const FloatMatrix& matrix, const IndexList& indices) {
  FloatMatrix selected(0, matrix.cols());
  for (const std::int32_t index : indices) append_row(selected, matrix.row(index));
  return selected;
}

/// Returns the index of each point's nearest row of `centers`.
inline IndexList find_nearest_centers(PlanarPoints points, const FloatMatrix& centers) {
  IndexList nearest(points.count);
  find_nearest_centers(points, centers, nearest.data());
  return nearest;
}

}  // namespace spectralcut::linalg
