#include "engines/select/color_model.hpp"

#include <cmath>
#include <numeric>

#include "core/sampling.hpp"
#include "core/vector_math.hpp"
#include "linalg/squared_distance.hpp"

namespace spectralcut::engines::select {
namespace {

// The number of grid intervals along a square window, and the limit along an elongated one.
constexpr float kGridIntervals = 6;
constexpr float kMaxGridIntervals = 32;
// Codewords beyond this squared distance are distinct colors, even in an image with few colors.
constexpr float kMaxSquaredBandwidth = 25;
// The weight of the uniform distribution that is added to each histogram, for unseen colors.
constexpr float kUniformWeight = 0.02F;
// The dissimilarity at which a surface no longer matches, and the variance of a noiseless one.
constexpr float kMaxDissimilarity = 0.6F;
constexpr float kMinVariance = 0.5F;

void add_scaled(CodewordValues& sums, float weight, const CodewordValues& values) {
#pragma omp simd
  for (std::size_t k = 0; k < kColorCodewords; ++k) sums[k] += weight * values[k];
}

float sum_values(const CodewordValues& values) {
  return std::accumulate(values.begin(), values.end(), 0.0F);
}

/// Returns a Gaussian kernel whose bandwidth is the median distance to the nearest codeword.
std::vector<CodewordValues> compute_codeword_affinity(const linalg::FloatMatrix& codebook) {
  std::vector<CodewordValues> affinity(codebook.rows());
  std::vector<float> nearest(codebook.rows(), kMaxSquaredBandwidth);
  for (std::size_t a = 0; a < codebook.rows(); ++a) {
    for (std::size_t b = 0; b < codebook.rows(); ++b) {
      affinity[a][b] = linalg::squared_distance(codebook.row(a), codebook.row(b), codebook.cols());
      if (a != b) nearest[a] = std::min(nearest[a], affinity[a][b]);
    }
  }
  const float decay = -1 / (median(nearest) + 1e-3F);
  for (CodewordValues& row : affinity) {
    for (std::size_t b = 0; b < codebook.rows(); ++b) row[b] = fast_exp(row[b] * decay);
    const float sum = sum_values(row);
    for (float& value : row) value /= sum;
  }
  return affinity;
}

/// Adds `weight` times the log ratio of the scaled histograms `a` and `b` to `sums`.
void add_log_ratio(CodewordValues& sums, float weight, const CodewordValues& a, float a_scale,
                   const CodewordValues& b, float b_scale) {
  constexpr float kFloor = kUniformWeight / kColorCodewords;
#pragma omp simd
  for (std::size_t k = 0; k < kColorCodewords; ++k)
    sums[k] += weight * fast_log((a[k] * a_scale + kFloor) / (b[k] * b_scale + kFloor));
}

}  // namespace

NodeValues match_uniform_surface(const SuperpixelGraph& graph, const NodeValues& weights) {
  const linalg::FloatMatrix& colors = graph.mean_colors;
  const float sum = std::accumulate(weights.begin(), weights.end(), 0.0F);
  NodeValues values(weights.size());
  if (sum == 0) return values;
  std::vector<float> mean(colors.cols());
  for (std::size_t i = 0; i < weights.size(); ++i) {
    for (std::size_t c = 0; c < mean.size(); ++c) mean[c] += weights[i] / sum * colors(i, c);
  }
  float within = kMinVariance;
  float between = 0;
  for (std::size_t i = 0; i < weights.size(); ++i) {
    values[i] = linalg::squared_distance(colors.row(i), mean.data(), mean.size());
    within += weights[i] / sum * graph.superpixels[i].variance;
    between += weights[i] / sum * values[i];
  }
  // On one surface, the variance between superpixels is far below that within each, and the
  // variances within them are equal.
  for (std::size_t i = 0; i < weights.size(); ++i) {
    const float variance = graph.superpixels[i].variance + kMinVariance;
    const float dissimilarity = (values[i] + between) / (variance + within) +
                                (variance + within) / (2 * std::sqrt(variance * within)) - 1;
    values[i] = std::clamp(2 - 2 * dissimilarity / kMaxDissimilarity, 0.0F, 1.0F);
  }
  return values;
}

ColorModel::ColorModel(const SuperpixelGraph& graph)
    : superpixels_(&graph.superpixels),
      codeword_affinity_(compute_codeword_affinity(graph.codebook)) {
  const auto height = static_cast<float>(graph.labels.height());
  const auto width = static_cast<float>(graph.labels.width());
  const float spacing = std::max(std::sqrt(height * width) / kGridIntervals,
                                 std::max(height, width) / kMaxGridIntervals);
  const auto columns = static_cast<std::size_t>(width / spacing) + 3;
  log_ratios_.resize((static_cast<std::size_t>(height / spacing) + 3) * columns);
  for (const Superpixel& node : graph.superpixels) {
    const auto row = static_cast<std::size_t>(node.y / spacing);
    const auto column = static_cast<std::size_t>(node.x / spacing);
    const float dy = node.y / spacing - static_cast<float>(row);
    const float dx = node.x / spacing - static_cast<float>(column);
    const std::size_t point = row * columns + column;
    stencils_.push_back({{point, point + 1, point + columns, point + columns + 1},
                         {(1 - dy) * (1 - dx), (1 - dy) * dx, dy * (1 - dx), dy * dx}});
  }
}

CodewordValues ColorModel::smooth_histogram(const CodewordValues& histogram) const {
  CodewordValues smoothed{};
  for (std::size_t k = 0; k < codeword_affinity_.size(); ++k) {
    if (histogram[k] > 0) add_scaled(smoothed, histogram[k], codeword_affinity_[k]);
  }
  return smoothed;
}

void ColorModel::fit(const NodeValues& foreground, const NodeValues& background,
                     float global_weight, float local_weight) {
  constexpr float kEpsilon = 1e-6F;
  using HistogramPair = std::array<CodewordValues, 2>;  // foreground, background
  std::vector<HistogramPair> local(local_weight > 0 ? log_ratios_.size() : 0);
  HistogramPair global{};
  for (std::size_t i = 0; i < superpixels_->size(); ++i) {
    const CodewordValues& histogram = (*superpixels_)[i].histogram;
    for (const int label : {0, 1}) {
      const float weight = label == 0 ? foreground[i] : background[i];
      if (weight < kEpsilon) continue;
      add_scaled(global[label], weight, histogram);
      for (int k = 0; k < 4 && !local.empty(); ++k)
        add_scaled(local[stencils_[i].points[k]][label], weight * stencils_[i].weights[k],
                   histogram);
    }
  }
  const float foreground_scale = 1 / (sum_values(global[0]) + kEpsilon);
  const float background_scale = 1 / (sum_values(global[1]) + kEpsilon);
  for (CodewordValues& histogram : global) histogram = smooth_histogram(histogram);
  overlap_ = 0;
  for (std::size_t k = 0; k < kColorCodewords; ++k)
    overlap_ += std::sqrt(global[0][k] * foreground_scale * global[1][k] * background_scale);
  CodewordValues global_ratios{};
  add_log_ratio(global_ratios, global_weight, global[0], foreground_scale, global[1],
                background_scale);
  std::fill(log_ratios_.begin(), log_ratios_.end(), global_ratios);
  for (std::size_t point = 0; point < local.size(); ++point) {
    const HistogramPair& pair = local[point];
    const float scale = 1 / (sum_values(pair[0]) + sum_values(pair[1]) + kEpsilon);
    add_log_ratio(log_ratios_[point], local_weight, smooth_histogram(pair[0]), scale,
                  smooth_histogram(pair[1]), scale);
  }
}

CodewordValues ColorModel::interpolate_log_ratios(std::size_t superpixel) const {
  const BilinearStencil& stencil = stencils_[superpixel];
  CodewordValues values{};
  for (int k = 0; k < 4; ++k)
    add_scaled(values, stencil.weights[k], log_ratios_[stencil.points[k]]);
  return values;
}

NodeValues ColorModel::compute_mean_log_ratios() const {
  constexpr std::size_t kLanes = 8;  // a fixed summation order that vectorizes
  NodeValues means(superpixels_->size());
  for (std::size_t i = 0; i < means.size(); ++i) {
    const Superpixel& node = (*superpixels_)[i];
    const CodewordValues values = interpolate_log_ratios(i);
    std::array<float, kLanes> sums{};
    for (std::size_t first = 0; first < kColorCodewords; first += kLanes) {
      for (std::size_t k = 0; k < kLanes; ++k)
        sums[k] += values[first + k] * node.histogram[first + k];
    }
    means[i] = std::accumulate(sums.begin(), sums.end(), 0.0F) / node.area;
  }
  return means;
}

}  // namespace spectralcut::engines::select
