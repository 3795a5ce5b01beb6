// A block is the square of source pixels that one pixel of the working image covers.
#include "engines/regions/upsample.hpp"

#include <array>
#include <limits>
#include <numeric>

#include "core/vector_math.hpp"
#include "linalg/kmeans.hpp"

namespace spectralcut::engines::regions {
namespace {

using linalg::FloatMatrix;

// The weight of the spline prior, in units of the residual color variance. So a boundary follows a
// noiseless edge exactly, and stays smooth in noise.
constexpr float kPriorWeight = 8.0F;
// The lower limit of that variance, in squared Lab units.
constexpr float kMinVariance = 1e-3F;
// Source columns are read in strips of this width, which fit in the cache.
constexpr int kStripColumns = 512;
constexpr int kBlockRowsPerTask = 4;
constexpr int kNeighborhoodSize = 9;

/// Writes the mean of `values` in each superpixel to `means`, which has a zero for each.
void compute_means(const Runs& runs, ArrayView<const float> values, float* means,
                   std::size_t count) {
  std::vector<float> areas(count);
  runs.for_each([&](Index y, std::int32_t run) {
    const auto [first, end, label] = runs[run];
    areas[label] += static_cast<float>(end - first);
    means[label] += std::accumulate(values.row(y) + first, values.row(y) + end, 0.0F);
  });
  for (std::size_t label = 0; label < count; ++label) means[label] /= areas[label];
}

/// Returns the weight of each of the 3 x 3 surrounding blocks at each pixel of a block. These are
/// quadratic B-splines, whose isolines are smooth where the blocks form a staircase.
FloatMatrix compute_spline_weights(int height, int width) {
  const auto evaluate_spline = [](int block, int pixel, int length) {
    const float t = (static_cast<float>(pixel) + 0.5F) / static_cast<float>(length);
    if (block == 1) return 0.5F + t * (1 - t);
    return block == 0 ? (1 - t) * (1 - t) / 2 : t * t / 2;
  };
  FloatMatrix weights(kNeighborhoodSize, static_cast<std::size_t>(height) * width);
  for (int block = 0; block < kNeighborhoodSize; ++block) {
    for (int pixel = 0; pixel < height * width; ++pixel) {
      weights(block, pixel) = evaluate_spline(block / 3, pixel / width, height) *
                              evaluate_spline(block % 3, pixel % width, width);
    }
  }
  return weights;
}

/// The distinct superpixel labels in a neighborhood of 3 x 3 blocks.
struct CandidateLabels {
  int count = 0;
  std::array<std::int32_t, kNeighborhoodSize> labels{};
  std::array<int, kNeighborhoodSize> index_of_block{};  ///< Into `labels`; -1 if invalid.
};

/// Scratch space for the pixels of one block.
struct BlockBuffers {
  FloatMatrix colors;  ///< Channels x pixels.
  FloatMatrix costs;   ///< Candidates x pixels.
  std::vector<float> min_costs;
  std::vector<float> valid;
  std::vector<std::int32_t> labels;

  BlockBuffers(std::size_t channel_count, std::size_t pixel_count)
      : colors(channel_count, pixel_count),
        costs(kNeighborhoodSize, pixel_count),
        min_costs(pixel_count),
        valid(pixel_count),
        labels(pixel_count) {}
};

SPECTRALCUT_KERNEL void assign_min_cost(const CandidateLabels& candidates, BlockBuffers& block) {
  const std::size_t size = block.labels.size();
  float* min_costs = block.min_costs.data();
  std::int32_t* labels = block.labels.data();
  std::fill_n(min_costs, size, std::numeric_limits<float>::max());
  for (int candidate = 0; candidate < candidates.count; ++candidate) {
    const float* costs = block.costs.row(candidate);
    const std::int32_t label = candidates.labels[candidate];
#pragma omp simd
    for (std::size_t i = 0; i < size; ++i) {
      labels[i] = costs[i] < min_costs[i] ? label : labels[i];
      min_costs[i] = simd_min(costs[i], min_costs[i]);
    }
  }
}

/// On entry, `block.costs` holds squared color distances.
SPECTRALCUT_KERNEL void assign_with_prior(const CandidateLabels& candidates,
                                          const FloatMatrix& spline_weights, BlockBuffers& block) {
  assign_min_cost(candidates, block);
  const std::size_t size = block.labels.size();
  const float* min_costs = block.min_costs.data();
  const float* valid = block.valid.data();
  float residual = 0;
  float valid_count = 0;
#pragma omp simd reduction(+ : residual, valid_count)
  for (std::size_t i = 0; i < size; ++i) {
    residual += valid[i] * min_costs[i];
    valid_count += valid[i];
  }
  const float prior_weight = kPriorWeight * (kMinVariance + residual / valid_count);
  for (int neighbor = 0; neighbor < kNeighborhoodSize; ++neighbor) {
    if (candidates.index_of_block[neighbor] < 0) continue;
    float* costs = block.costs.row(candidates.index_of_block[neighbor]);
    const float* weights = spline_weights.row(neighbor);
#pragma omp simd
    for (std::size_t i = 0; i < size; ++i) costs[i] -= prior_weight * weights[i];
  }
  assign_min_cost(candidates, block);
}

/// Labels the source image one row of blocks at a time. It is not shared between threads.
class BlockRowLabeler {
 public:
  BlockRowLabeler(const AppearanceReader& reader, const Box& window, int factor,
                  ArrayView<const std::int32_t> block_labels, const FloatMatrix& mean_colors)
      : reader_(reader),
        window_(window),
        block_labels_(block_labels),
        mean_colors_(mean_colors),
        block_columns_(static_cast<int>(block_labels.width())),
        block_height_(static_cast<int>(std::min<Index>(factor, window.shape[1]))),
        block_width_(static_cast<int>(std::min<Index>(factor, window.shape[2]))),
        strip_blocks_(static_cast<int>(divide_up(kStripColumns, block_width_))),
        spline_weights_(compute_spline_weights(block_height_, block_width_)),
        strip_(make_box_2d(block_height_, strip_blocks_ * block_width_), reader.channels(), 0.0F),
        strip_valid_(strip_.box()),
        labels_(make_box_2d(block_height_, block_labels.width() * block_width_), 1, 0),
        block_(reader.channels(), spline_weights_.cols()) {
    for (int c = 0; c < reader.channels(); ++c)
      gains_.push_back(get_channel_gain(reader.image(), c));
  }

  void append_block_row(int block_y, Runs& runs) {
    const auto width = static_cast<int>(window_.shape[2]);
    const int top = block_y * block_height_;
    row_count_ = std::min(block_height_, static_cast<int>(window_.shape[1]) - top);
    for (int first = 0; first < block_columns_; first += strip_blocks_) {
      const int left = first * block_width_;
      const int column_count = std::min(static_cast<int>(strip_.width()), width - left);
      read_strip(top, left, column_count);
      for (int x = first; x < std::min(first + strip_blocks_, block_columns_); ++x) {
        label_block(x, block_y, (x - first) * block_width_);
      }
      mask_invalid(left, column_count);
    }
    for (int y = 0; y < row_count_; ++y) runs.append_row(labels_.row(y), width, kNoSuperpixel);
  }

 private:
  void read_strip(int top, int left, int column_count) {
    const Index3& origin = window_.first;
    std::fill(strip_valid_.begin(), strip_valid_.end(), 0);
    for (int y = 0; y < row_count_; ++y) {
      const Index first = (origin[1] + top + y) * reader_.image().shape[1] + origin[2] + left;
      std::uint8_t* flags = strip_valid_.row(y);
      const std::uint8_t* valid =
          reader_.read(first, column_count, strip_.row(y), strip_.pixel_count(), flags);
      if (valid == nullptr) {
        std::fill_n(flags, column_count, 1);
      } else if (valid != flags) {
        std::copy_n(valid, column_count, flags);
      }
    }
  }

  void mask_invalid(int left, int column_count) {
    for (int y = 0; y < row_count_; ++y) {
      const std::uint8_t* valid = strip_valid_.row(y);
      std::int32_t* labels = labels_.row(y) + left;
#pragma omp simd
      for (int x = 0; x < column_count; ++x) labels[x] = valid[x] != 0 ? labels[x] : kNoSuperpixel;
    }
  }

  CandidateLabels find_candidates(int x, int y) const {
    CandidateLabels candidates;
    for (int neighbor = 0; neighbor < kNeighborhoodSize; ++neighbor) {
      const int column = std::clamp(x + neighbor % 3 - 1, 0, block_columns_ - 1);
      const std::int32_t label = block_labels_.clamped_row(y + neighbor / 3 - 1)[column];
      int index = label == kNoSuperpixel ? -1 : 0;
      while (index >= 0 && index < candidates.count && candidates.labels[index] != label) ++index;
      if (index == candidates.count) candidates.labels[candidates.count++] = label;
      candidates.index_of_block[neighbor] = index;
    }
    return candidates;
  }

  void label_block(int block_x, int block_y, int strip_x) {
    if (block_labels_.row(block_y)[block_x] == kNoSuperpixel) return;
    const CandidateLabels candidates = find_candidates(block_x, block_y);
    const int left = block_x * block_width_;
    if (candidates.count == 1) {
      for (int y = 0; y < row_count_; ++y)
        std::fill_n(labels_.row(y) + left, block_width_, candidates.labels[0]);
      return;
    }
    gather_block(strip_x);
    for (int i = 0; i < candidates.count; ++i) {
      linalg::compute_squared_distances(linalg::as_planar_points(block_.colors),
                                        mean_colors_.row(candidates.labels[i]),
                                        block_.costs.row(i));
    }
    dispatch<assign_with_prior>(candidates, spline_weights_, block_);
    for (int y = 0; y < row_count_; ++y)
      std::copy_n(&block_.labels[y * block_width_], block_width_, labels_.row(y) + left);
  }

  void gather_block(int strip_x) {
    for (int y = 0; y < block_height_; ++y) {
      const Index source = y * strip_.width() + strip_x;
      const int target = y * block_width_;
      for (int x = 0; x < block_width_; ++x)
        block_.valid[target + x] = static_cast<float>(strip_valid_[source + x] != 0);
      for (int c = 0; c < strip_.channel_count(); ++c) {
        const float gain = gains_[c];
        const float* values = strip_.data(c) + source;
        for (int x = 0; x < block_width_; ++x) block_.colors(c, target + x) = gain * values[x];
      }
    }
  }

  const AppearanceReader& reader_;
  Box window_;
  ArrayView<const std::int32_t> block_labels_;
  const FloatMatrix& mean_colors_;
  int block_columns_;
  int block_height_;
  int block_width_;
  int strip_blocks_;
  int row_count_ = 0;
  FloatMatrix spline_weights_;
  Array<float> strip_;
  Array<std::uint8_t> strip_valid_;
  Array<std::int32_t> labels_;
  BlockBuffers block_;
  std::vector<float> gains_;
};

}  // namespace

Runs upsample_superpixels(const Runs& superpixels, Index count, const WorkingImage& image,
                          const AppearanceReader& reader, const Box& window, int factor,
                          int threads) {
  const int channel_count = image.colors.channel_count();
  FloatMatrix means(channel_count, superpixels.label_count());
  Array<std::int32_t> block_labels;
  parallel_for(channel_count + 1, threads, [&](Index task, int) {
    const auto c = static_cast<int>(task);
    if (c < channel_count)
      return compute_means(superpixels, image.colors.channel(c), means.row(c), means.cols());
    block_labels = rasterize_superpixels(superpixels, image.valid.box());
  });
  const FloatMatrix mean_colors = linalg::transposed<float>(means);

  std::vector<Runs> task_runs(divide_up(image.height(), kBlockRowsPerTask));
  parallel_chunks(image.height(), kBlockRowsPerTask, threads, [&](Index first, Index rows, int) {
    BlockRowLabeler labeler(reader, window, factor, block_labels, mean_colors);
    Runs band;  // Adjacent elements of `task_runs` share cache lines.
    for (Index y = first; y < first + rows; ++y)
      labeler.append_block_row(static_cast<int>(y), band);
    task_runs[first / kBlockRowsPerTask] = std::move(band);
  });
  Runs runs;
  runs.append(task_runs.data(), static_cast<Index>(task_runs.size()), threads);
  task_runs.clear();
  return enforce_connectivity(std::move(runs), count, mean_colors, threads);
}

}  // namespace spectralcut::engines::regions
