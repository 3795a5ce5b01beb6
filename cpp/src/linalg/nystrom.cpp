// With A+ = R' J R, Z = R B gives W = Z' J Z. The eigenvectors are then f = (D + mu I)^-1 Z' c,
// where J G c = nu c for the small matrix G = Z (D + mu I)^-1 Z'.
#include "linalg/nystrom.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include "core/parallel.hpp"
#include "core/vector_math.hpp"
#include "linalg/covariance.hpp"
#include "linalg/eigensolver.hpp"

namespace spectralcut::linalg {
namespace {

/// Sums over points are split into at most this many partial sums, independent of the thread count.
constexpr Index kMaxPartialSums = 8;

constexpr std::size_t kProductRows = 6;
constexpr std::size_t kGramRows = 3;
constexpr std::size_t kGramLanes = 16;

/// The products keep their sums in registers, so they take as many lanes at once as fit there. The
/// results are the same.
bool has_wide_registers() { return get_active_cpu_level() == CpuLevel::avx512; }

/// Returns `Rows` row pointers from `first` on; past the end, the last row is repeated.
template <std::size_t Rows, class Floats>
SPECTRALCUT_KERNEL auto get_rows(Floats& matrix, std::size_t first) {
  std::array<decltype(matrix.row(0)), Rows> rows;
  for (std::size_t r = 0; r < Rows; ++r)
    rows[r] = matrix.row(simd_min(first + r, matrix.rows() - 1));
  return rows;
}

template <std::size_t Lanes>
SPECTRALCUT_KERNEL void project_kernel(const FloatMatrix& weights, const FloatMatrix& block,
                                       std::size_t count, FloatMatrix& product) {
  for (std::size_t row = 0; row < weights.rows(); row += kProductRows) {
    const auto weight_rows = get_rows<kProductRows>(weights, row);
    const auto product_rows = get_rows<kProductRows>(product, row);
    for (std::size_t first = 0; first < count; first += Lanes) {
      // Starting from the first term, not from zeros, avoids a slow memset.
      float sums[kProductRows][Lanes];
      const float* column = block.data() + first;
      SPECTRALCUT_UNROLL(6)
      for (std::size_t r = 0; r < kProductRows; ++r) {
        const float weight = weight_rows[r][0];
        SPECTRALCUT_LANES(Lanes)
        for (std::size_t i = 0; i < Lanes; ++i) sums[r][i] = weight * column[i];
      }
      for (std::size_t j = 1; j < weights.cols(); ++j) {
        column += kBlockStride;
        SPECTRALCUT_UNROLL(6)
        for (std::size_t r = 0; r < kProductRows; ++r) {
          const float weight = weight_rows[r][j];
          SPECTRALCUT_LANES(Lanes)
          for (std::size_t i = 0; i < Lanes; ++i) sums[r][i] += weight * column[i];
        }
      }
      SPECTRALCUT_UNROLL(6)
      for (std::size_t r = 0; r < kProductRows; ++r) {
        float* out = product_rows[r] + first;
        SPECTRALCUT_LANES(Lanes)
        for (std::size_t i = 0; i < Lanes; ++i) out[i] = sums[r][i];
      }
    }
  }
}

SPECTRALCUT_KERNEL float sum_lanes(const float* lanes) {
  float folded[4];
#pragma omp simd
  for (std::size_t i = 0; i < 4; ++i) {
    folded[i] = (lanes[i] + lanes[i + 8]) + (lanes[i + 4] + lanes[i + 12]);
  }
  return (folded[0] + folded[2]) + (folded[1] + folded[3]);
}

/// Adds z z' to the lower triangle. Columns of z from `count` to the next whole vector are zero.
template <std::size_t Lanes>
SPECTRALCUT_KERNEL void add_gram(const FloatMatrix& z, std::size_t count, Matrix& gram) {
  for (std::size_t row = 0; row < z.rows(); row += kGramRows) {
    for (std::size_t col = 0; col <= row; col += kGramRows) {
      const auto left = get_rows<kGramRows>(z, row);
      const auto right = get_rows<kGramRows>(z, col);
      float totals[kGramRows * kGramRows][kGramLanes];
      for (std::size_t lane = 0; lane < kGramLanes; lane += Lanes) {
        float sums[kGramRows * kGramRows][Lanes];
        SPECTRALCUT_LANES(Lanes)
        for (std::size_t i = 0; i < Lanes; ++i) {
          SPECTRALCUT_UNROLL(9)
          for (std::size_t k = 0; k < kGramRows * kGramRows; ++k)
            sums[k][i] = left[k / kGramRows][lane + i] * right[k % kGramRows][lane + i];
        }
        for (std::size_t first = lane + kGramLanes; first < count; first += kGramLanes) {
          SPECTRALCUT_LANES(Lanes)
          for (std::size_t i = 0; i < Lanes; ++i) {
            SPECTRALCUT_UNROLL(9)
            for (std::size_t k = 0; k < kGramRows * kGramRows; ++k)
              sums[k][i] += left[k / kGramRows][first + i] * right[k % kGramRows][first + i];
          }
        }
        SPECTRALCUT_LANES(Lanes)
        for (std::size_t i = 0; i < Lanes; ++i) {
          SPECTRALCUT_UNROLL(9)
          for (std::size_t k = 0; k < kGramRows * kGramRows; ++k) totals[k][lane + i] = sums[k][i];
        }
      }
      for (std::size_t k = 0; k < kGramRows * kGramRows; ++k) {
        const std::size_t i = row + k / kGramRows;
        const std::size_t j = col + k % kGramRows;
        if (i < z.rows() && j <= i) gram(i, j) += sum_lanes(totals[k]);
      }
    }
  }
}

SPECTRALCUT_KERNEL void add_row_sums(const FloatMatrix& block, std::size_t count, Matrix& sums) {
  for (std::size_t j = 0; j < block.rows(); ++j) {
    const float* row = block.row(j);
    float lanes[kGramLanes] = {};
    std::size_t first = 0;
    for (; first + kGramLanes <= count; first += kGramLanes) {
      SPECTRALCUT_LANES(kGramLanes)
      for (std::size_t i = 0; i < kGramLanes; ++i) lanes[i] += row[first + i];
    }
    sums(j, 0) += sum_lanes(lanes);
    for (; first < count; ++first) sums(j, 0) += row[first];
  }
}

/// Divides each column by the root of its degree plus mu, and clears the columns past `count`.
/// Negligible entries become zero, since their products would be subnormal, which is slow.
SPECTRALCUT_KERNEL void divide_by_degrees(float* SPECTRALCUT_RESTRICT degrees, std::size_t count,
                                          const NystromOptions& options, FloatMatrix& z) {
  const auto min_degree = static_cast<float>(options.min_degree);
  const auto mu = static_cast<float>(options.mu);
  for (std::size_t i = 0; i < count; ++i)
    degrees[i] = 1 / std::sqrt(simd_max(degrees[i], min_degree) + mu);
  std::fill(degrees + count, degrees + kBlockPoints, 0.0F);
  for (std::size_t r = 0; r < z.rows(); ++r) {
    float* SPECTRALCUT_RESTRICT row = z.row(r);
    for (std::size_t i = 0; i < kBlockPoints; ++i) {
      const float entry = row[i] * degrees[i];
      row[i] = std::abs(entry) < 0x1p-60F ? 0.0F : entry;
    }
  }
}

/// The sum over all blocks of what `add(block, count, sum)` adds to a copy of `zero`.
/// `add` is copied for each partial sum, so it may hold scratch.
template <class Add>
Matrix sum_over_blocks(std::size_t landmarks, std::size_t points, BlockSource source, int threads,
                       const Matrix& zero, const Add& add) {
  const Index task_points =
      divide_up(divide_up(points, kBlockPoints), kMaxPartialSums) * kBlockPoints;
  std::vector<Matrix> sums(divide_up(points, task_points), zero);
  std::vector<FloatMatrix> blocks(count_workers(threads, static_cast<Index>(sums.size())));
  parallel_chunks(points, task_points, threads, [&](Index start, Index size, int worker) {
    FloatMatrix& block = blocks[worker];
    if (block.rows() == 0) block = make_block(landmarks);
    Add local_add = add;
    for (Index done = 0; done < size; done += kBlockPoints) {
      const auto count = std::min<std::size_t>(kBlockPoints, size - done);
      source(start + done, count, block);
      local_add(block, count, sums[start / task_points]);
      poll_interrupt();
    }
  });
  Matrix sum = zero;
  for (const Matrix& term : sums) add_scaled(sum, 1.0, term);
  return sum;
}

Matrix apply_signs(const Whitening& whitening, Matrix matrix) {
  scale_rows(matrix, whitening.signs);
  return matrix;
}

/// Converts columns of weights on the rows of Z to rows of weights on the rows of B.
FloatMatrix convert_to_landmark_weights(const Whitening& whitening, const Matrix& columns) {
  return convert_matrix<float>(multiply(transposed<double>(columns), whitening.rows));
}

/// Applying R to the sum rather than to each point saves two thirds of the work.
Matrix compute_gram_matrix(const Whitening& whitening, const FloatMatrix& degree_weights,
                           std::size_t points, BlockSource source, const NystromOptions& options) {
  const bool whitens_sum = whitening.is_well_conditioned;
  const FloatMatrix to_z = whitens_sum ? FloatMatrix() : convert_matrix<float>(whitening.rows);
  const auto add = [&, z = make_block(to_z.rows()), degrees = make_block(1)](
                       FloatMatrix& block, std::size_t count, Matrix& sum) mutable {
    project(to_z, block, count, z);
    project(degree_weights, block, count, degrees);
    FloatMatrix& terms = whitens_sum ? block : z;
    dispatch<divide_by_degrees>(degrees.data(), count, options, terms);
    has_wide_registers() ? dispatch<add_gram<kGramLanes>>(terms, count, sum)
                         : dispatch<add_gram<kGramLanes / 2>>(terms, count, sum);
  };
  const std::size_t rank = whitening.rows.rows();
  Matrix gram =
      sum_over_blocks(whitening.rows.cols(), points, source, options.threads, {rank, rank}, add);
  for (std::size_t i = 0; i < rank; ++i) {
    for (std::size_t j = 0; j < i; ++j) gram(j, i) = gram(i, j);
  }
  return whitens_sum ? transform_covariance(whitening.rows, gram) : gram;
}

template <class Factor>
void scale_columns(Eigenpairs& pairs, Factor factor_for_value) {
  for (std::size_t j = 0; j < pairs.values.size(); ++j) {
    const double factor = factor_for_value(pairs.values[j]);
    for (std::size_t i = 0; i < pairs.vectors.rows(); ++i) pairs.vectors(i, j) *= factor;
  }
}

/// A definite kernel has J = I, so G is the whole problem (Fowlkes et al. 2004).
Eigenpairs solve_in_one_shot(const Matrix& gram, std::size_t count) {
  Eigenpairs pairs = compute_dense_eigenpairs(gram, count);
  scale_columns(pairs, [](double value) { return 1 / std::sqrt(std::max(value, kMinCutValue)); });
  return pairs;
}

/// An indefinite one first finds an orthogonal basis, G = F' F, and then solves F J F' in it
/// (Belongie et al. 2002).
Eigenpairs solve_in_two_steps(const Matrix& gram, const Whitening& whitening, std::size_t count) {
  const Matrix root = factorize_semidefinite(gram);
  const Matrix signed_root = apply_signs(whitening, transposed<double>(root));
  Eigenpairs pairs = compute_dense_eigenpairs(multiply(root, signed_root), count);
  pairs.vectors = multiply(signed_root, pairs.vectors);
  scale_columns(pairs, [](double value) { return 1 / std::max(value, kMinCutValue); });
  return pairs;
}

}  // namespace

void project(const FloatMatrix& weights, const FloatMatrix& block, std::size_t count,
             FloatMatrix& product) {
  if (has_wide_registers()) return dispatch<project_kernel<32>>(weights, block, count, product);
  dispatch<project_kernel<16>>(weights, block, count, product);
}

NystromExtension fit_nystrom(const Whitening& whitening, std::size_t points, BlockSource source,
                             const NystromOptions& options) {
  const std::size_t landmarks = whitening.landmarks.size();
  const Matrix row_sums =
      sum_over_blocks(landmarks, points, source, options.threads, {landmarks, 1},
                      [](const FloatMatrix& block, std::size_t count, Matrix& sum) {
                        dispatch<add_row_sums>(block, count, sum);
                      });
  NystromExtension extension;
  extension.one_shot = std::count(whitening.signs.begin(), whitening.signs.end(), -1.0) == 0;
  extension.weights = convert_to_landmark_weights(
      whitening, apply_signs(whitening, multiply(whitening.rows, row_sums)));

  const Matrix gram = compute_gram_matrix(whitening, extension.weights, points, source, options);
  const Eigenpairs pairs = extension.one_shot ? solve_in_one_shot(gram, options.count)
                                              : solve_in_two_steps(gram, whitening, options.count);
  const FloatMatrix vectors = convert_to_landmark_weights(whitening, pairs.vectors);
  for (std::size_t k = 0; k < pairs.values.size() && pairs.values[k] > kMinCutValue; ++k) {
    extension.values.push_back(pairs.values[k]);
    extension.weights.resize_rows(k + 2);
    std::copy_n(vectors.row(k), landmarks, extension.weights.row(k + 1));
  }
  return extension;
}

}  // namespace spectralcut::linalg
