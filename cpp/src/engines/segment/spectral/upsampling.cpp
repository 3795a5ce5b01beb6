#include "core/vector_math.hpp"
#include "engines/segment/spectral/refinement.hpp"

namespace spectralcut::engines::segment {
namespace {

/// Short enough that most spans lie inside one class, so that their pixels need not be read.
constexpr Index kSpanPixels = 64;
/// The log-likelihood bonus for a class that has all the votes of the surrounding blocks.
constexpr float kVoteWeight = 5.0F;

using Label = std::uint8_t;

/// The quadratic B-spline weight of the block at `offset` (-1, 0 or 1) from that of `pixel`.
float get_spline_weight(Index pixel, Index block_length, Index offset) {
  const float t =
      (static_cast<float>(pixel % block_length) + 0.5F) / static_cast<float>(block_length);
  if (offset == 0) return 0.75F - (t - 0.5F) * (t - 0.5F);
  return offset < 0 ? 0.5F * (1 - t) * (1 - t) : 0.5F * t * t;
}

/// `labels` has the block label of each pixel, starting one block before the first pixel.
SPECTRALCUT_KERNEL void compute_row_votes(const Label* SPECTRALCUT_RESTRICT labels,
                                          Index block_length, Label label,
                                          const FloatMatrix& weights, Index count,
                                          float* SPECTRALCUT_RESTRICT votes) {
  const float* SPECTRALCUT_RESTRICT left = weights.row(0);
  const float* SPECTRALCUT_RESTRICT center = weights.row(1);
  const float* SPECTRALCUT_RESTRICT right = weights.row(2);
  for (Index x = 0; x < count; ++x) {
    votes[x] = left[x] * static_cast<float>(labels[x] == label) +
               center[x] * static_cast<float>(labels[x + block_length] == label) +
               right[x] * static_cast<float>(labels[x + 2 * block_length] == label);
  }
}

/// Lists the distinct valid `labels` in ascending order, so that ties do not depend on the span.
SPECTRALCUT_KERNEL void list_distinct(const std::vector<Label>& labels,
                                      std::vector<Label>& distinct) {
  distinct.clear();
  for (Label bound = 0;; bound = distinct.back() + 1) {
    Label minimum = kInvalid;  // Labels below `bound` wrap around, and thus sort last.
    for (const Label label : labels) minimum = simd_min(minimum, static_cast<Label>(label - bound));
    if (bound + minimum >= kInvalid) return;
    distinct.push_back(bound + minimum);
  }
}

/// A constant `Factor` lets the loop vectorize. Only the contour kernel exceeds kMaxBlockLength.
template <Index Factor = 1>
SPECTRALCUT_KERNEL void repeat_labels(const Label* SPECTRALCUT_RESTRICT input, Index count,
                                      Index factor, Label* SPECTRALCUT_RESTRICT output) {
  if constexpr (Factor > kMaxBlockLength) {
    for (Index x = 0; x < count; ++x) std::fill_n(output + x * factor, factor, input[x]);
  } else {
    if (factor != Factor) return repeat_labels<Factor + 1>(input, count, factor, output);
    for (Index x = 0; x < count; ++x) {
      for (Index i = 0; i < Factor; ++i) output[x * Factor + i] = input[x];
    }
  }
}

/// The terms of one class's cost along a run of pixels.
struct ClassCost {
  Label label;
  const float* mean;
  float precision;
  const float* row_votes;  ///< For each neighboring row of blocks, `stride` apart.
  Index stride;
  const std::vector<float>& row_weights;
};

/// The rows of `scratch` are the best cost so far, the class's votes, and the distance to its mean.
SPECTRALCUT_KERNEL void update_best_class(const ClassCost& terms, const FloatMatrix& appearance,
                                          Index count, FloatMatrix& scratch,
                                          std::int32_t* SPECTRALCUT_RESTRICT labels) {
  float* SPECTRALCUT_RESTRICT best = scratch.row(0);
  float* SPECTRALCUT_RESTRICT votes = scratch.row(1);
  float* SPECTRALCUT_RESTRICT distance = scratch.row(2);
  for (Index x = 0; x < count; ++x) votes[x] = distance[x] = 0.0F;
  for (std::size_t r = 0; r < terms.row_weights.size(); ++r) {
    const float* SPECTRALCUT_RESTRICT row_votes = terms.row_votes + r * terms.stride;
    const float weight = terms.row_weights[r];
    for (Index x = 0; x < count; ++x) votes[x] += weight * row_votes[x];
  }
  for (std::size_t c = 0; c < appearance.rows(); ++c) {
    const float* SPECTRALCUT_RESTRICT values = appearance.row(c);
    const float mean = terms.mean[c];
    for (Index x = 0; x < count; ++x) distance[x] += (values[x] - mean) * (values[x] - mean);
  }
  const float precision = terms.precision;
  const std::int32_t label = terms.label;
  for (Index x = 0; x < count; ++x) {
    const float cost = precision * distance[x] - kVoteWeight * votes[x];
    const bool is_better = (votes[x] > 0.0F) & (cost < best[x]);
    best[x] = is_better ? cost : best[x];
    labels[x] = is_better ? label : labels[x];
  }
}

SPECTRALCUT_KERNEL void mask_invalid(const std::uint8_t* SPECTRALCUT_RESTRICT valid, Index count,
                                     Label* SPECTRALCUT_RESTRICT labels) {
  for (Index x = 0; x < count; ++x) labels[x] = valid[x] ? labels[x] : kInvalid;
}

/// Labels the pixels of one span, a short run of blocks, at a time. It is not thread-safe.
class SpanUpsampler {
 public:
  SpanUpsampler(const TiledPatch& patch, const ClassModel& classes, ArrayView<const Label> input)
      : patch_(patch), classes_(classes), input_(input) {
    for (Index offset = -1; offset <= 1; ++offset) {
      float* weights = x_weights_.row(offset + 1);
      for (Index x = 0; x < width_; ++x)
        weights[x] =
            x < block_[2] ? get_spline_weight(x, block_[2], offset) : weights[x - block_[2]];
    }
    // Padded to whole vectors for list_distinct.
    neighborhood_.resize(divide_up(row_count_ * (span_blocks_ + 2), 64) * 64, kInvalid);
  }

  Index span_blocks() const { return span_blocks_; }

  void upsample(const Index3& first_block, ArrayView<Label> output) {
    const Box whole = Box{first_block, {1, 1, span_blocks_}}.upscaled(block_);
    const Box span = whole.intersected(output.box());
    const Index skipped = span.first[2] - whole.first[2];
    gather_neighborhood(first_block);
    const bool is_border = patch_.preprocessing.refine && candidates_.size() > 1;
    is_border ? compute_votes() : expand_row(row_count_ / 2);
    for (Index row = 0; row < span.rows(); ++row) {
      const Index3 start = span.row_start(row);
      if (is_border) {
        choose_labels(start, skipped, span.shape[2]);
        std::copy_n(best_labels_.data(), span.shape[2], output.at(start));
      } else {
        std::copy_n(&bytes_[block_[2] + skipped], span.shape[2], output.at(start));
      }
    }
  }

 private:
  Index get_z_offset(Index row) const { return row_count_ > 3 ? row / 3 - 1 : 0; }
  static Index get_y_offset(Index row) { return row % 3 - 1; }

  /// Copies the labels of the span's blocks and their neighbors, replicating the input's border.
  void gather_neighborhood(const Index3& first_block) {
    const auto clip = [&](int axis, Index offset) {
      return std::clamp(first_block[axis] + offset, input_.box().first[axis],
                        input_.box().end(axis) - 1);
    };
    const Index padding = clip(2, -1) - (first_block[2] - 1);
    const Index count = clip(2, span_blocks_) - clip(2, -1) + 1;
    for (Index r = 0; r < row_count_; ++r) {
      const Label* input =
          input_.at({clip(0, get_z_offset(r)), clip(1, get_y_offset(r)), clip(2, -1)});
      Label* row = &neighborhood_[r * (span_blocks_ + 2)];
      std::fill_n(row, padding, input[0]);
      std::fill(std::copy_n(input, count, row + padding), row + span_blocks_ + 2, input[count - 1]);
    }
    dispatch<list_distinct>(neighborhood_, candidates_);
  }

  /// Writes one row of the neighborhood to `bytes_`, with one label per pixel.
  void expand_row(Index row) {
    const Index count = span_blocks_ + 2;
    dispatch<repeat_labels<>>(&neighborhood_[row * count], count, block_[2], bytes_.data());
  }

  void compute_votes() {
    votes_.resize(candidates_.size() * row_count_ * width_);
    for (Index r = 0; r < row_count_; ++r) {
      expand_row(r);
      for (std::size_t k = 0; k < candidates_.size(); ++k) {
        dispatch<compute_row_votes>(bytes_.data(), block_[2], candidates_[k], x_weights_, width_,
                                    &votes_[(k * row_count_ + r) * width_]);
      }
    }
  }

  void choose_labels(const Index3& start, Index skipped, Index count) {
    patch_.reader.read(patch_.pixels.index_of(start), count, appearance_.data(), width_,
                       bytes_.data());
    for (Index r = 0; r < row_count_; ++r) {
      row_weights_[r] = get_spline_weight(start[1], block_[1], get_y_offset(r));
      if (row_count_ > 3)
        row_weights_[r] *= get_spline_weight(start[0], block_[0], get_z_offset(r));
    }
    const float precision =
        0.5F / (classes_.pooled_variance + patch_.preprocessing.noise_variance + kMinClassVariance);
    std::fill_n(scratch_.row(0), count, std::numeric_limits<float>::infinity());
    const float* votes = &votes_[skipped];
    for (const Label label : candidates_) {
      const ClassCost terms{label,       classes_.means.row(label), precision, votes, width_,
                            row_weights_};
      dispatch<update_best_class>(terms, appearance_, count, scratch_, best_labels_.data());
      votes += row_count_ * width_;
    }
  }

  const TiledPatch& patch_;
  const ClassModel& classes_;
  ArrayView<const Label> input_;
  Index3 block_ = patch_.block_shape;
  Index row_count_ = patch_.extent[0] > 1 ? 9 : 3;  ///< The rows of blocks in a neighborhood.
  Index span_blocks_ = divide_up(kSpanPixels, block_[2]);
  Index width_ = span_blocks_ * block_[2];
  FloatMatrix x_weights_ = FloatMatrix(3, width_), scratch_ = FloatMatrix(3, width_);
  FloatMatrix appearance_ = FloatMatrix(patch_.reader.channels(), width_);
  IndexList best_labels_ = IndexList(width_);
  std::vector<Label> bytes_ = std::vector<Label>(width_ + 2 * block_[2]), neighborhood_,
                     candidates_;
  std::vector<float> row_weights_ = std::vector<float>(row_count_), votes_;
};

}  // namespace

Array<Label> upsample_labels(const TiledPatch& patch, const ClassModel& classes,
                             ArrayView<const Label> block_labels, const Box& pixels, int threads) {
  Array<Label> labels(pixels);
  const Box blocks = pixels.downscaled(patch.block_shape);
  const Index task_rows =
      divide_up(kPixelsPerTask, blocks.shape[2] * count_elements(patch.block_shape));
  const PixelReader& reader = patch.reader.pixels();
  parallel_chunks(blocks.rows(), task_rows, threads, [&](Index first, Index rows, int) {
    SpanUpsampler upsampler(patch, classes, block_labels);
    std::vector<std::uint8_t> buffer(labels.width());
    for (Index row = first; row < first + rows; ++row) {
      const Box row_blocks{blocks.row_start(row), {1, 1, blocks.shape[2]}};
      for (Index3 start = row_blocks.first; start[2] < blocks.end(2);
           start[2] += upsampler.span_blocks())
        upsampler.upsample(start, labels);
      const Box lines = row_blocks.upscaled(patch.block_shape).intersected(pixels);
      for (Index line = 0; reader.may_be_invalid() && line < lines.rows(); ++line) {
        const Index3 start = lines.row_start(line);
        const auto* valid =
            reader.read_validity(patch.pixels.index_of(start), labels.width(), buffer.data());
        if (valid) dispatch<mask_invalid>(valid, labels.width(), labels.at(start));
      }
    }
  });
  return labels;
}

}  // namespace spectralcut::engines::segment
