// Ink is evident from strokes: edges that stay above the paper's texture over some length, and that
// are sharp or dark. Speckle noise and fibers are shorter, and show-through is blurred and pale.
#include "analysis/blank.hpp"
#include "engines/binarize/stages.hpp"
#include "engines/binarize/weighted_histogram.hpp"

namespace spectralcut::engines::binarize {
namespace {

/// In blocks, along a row, a column or a diagonal.
constexpr Index kMinStrokeLength = 6;
/// An edge is sharp if its gradient reaches this fraction of its height.
constexpr float kSharpGradient = 0.7F;
/// The minimum score of a stroke, relative to the gradient of the paper's texture.
constexpr double kMinStrokeScore = 0.85;

/// Writes the gradient of each block in [`first`, `end`) that bounds ink, and zero for the others.
/// The gradient is reduced where the edge is neither sharp nor dark.
SPECTRALCUT_KERNEL void score_edges(const Gradients& gradients, const EdgeProfiles& profiles,
                                    const Byte* paper, Index first, Index end, Byte* scores) {
  const Byte* max_gradient = gradients.max_gradient.data();
  const Byte* min_intensity = gradients.min_intensity.data();
  const Byte* edge_gradients = profiles.gradients.data();
  const Byte* maxima = profiles.maxima.data();
  const Byte* minima = profiles.minima.data();
#pragma omp simd
  for (Index i = first; i < end; ++i) {
    const Byte contrast = subtract_saturated(paper[i], min_intensity[i]);
    const float sharpness = edge_gradients[i] / (kSharpGradient * (maxima[i] - minima[i] + 1));
    const float darkness = contrast / (kDarkContrast * (paper[i] + 1));
    const float factor = simd_min(simd_max(sharpness, darkness), 1.0F);
    const auto score = static_cast<std::int32_t>(2 * factor * factor * max_gradient[i] + 1) / 2;
    scores[i] = is_ink_edge(max_gradient[i], contrast) ? static_cast<Byte>(score) : 0;
  }
}

/// Raises each of `output` to the highest of `scores` that a line of `block_count` blocks
/// through it sustains: a morphological opening in four directions. The arrays are flat, with rows
/// of `width` blocks. A line may wrap around a row's end, which errs on the side of keeping ink.
SPECTRALCUT_KERNEL void score_strokes(ByteView scores, Index width, Index block_count,
                                      ArrayView<Byte> output) {
  for (const Index stride : {Index{1}, width - 1, width, width + 1}) {
    const Index length = (block_count - 1) * stride;
    if (stride == 0 || length >= scores.size()) continue;
    const ByteArray lines(output.box().expanded({0, 0, length}), 1, 0);
    copy_box(scores, lines.box().intersected(scores.box()), lines);
    apply_sliding_extreme<false>(lines.data(), lines.size(), block_count, stride);
    apply_sliding_extreme<true>(lines.data(), lines.size(), block_count, stride);
    keep_extremes<true>(lines.data(), output.size(), output.data());
  }
}

struct InkStatistics {
  WeightedHistogram gradients;
  WeightedHistogram intensities;
  WeightedHistogram contrasts;
  Byte max_score = 0;

  void add(const InkStatistics& other) {
    gradients.add(other.gradients);
    intensities.add(other.intensities);
    contrasts.add(other.contrasts);
    max_score = std::max(max_score, other.max_score);
  }
};

}  // namespace

/// Weights that rise with the gradient let a few words outweigh a page of noise. Frames and ruled
/// lines, which may be far darker than the text, have a low weight.
InkModel measure_ink(const GrayPage& gray, const Gradients& gradients, const EdgeProfiles& profiles,
                     const PaperModel& paper, int threads) {
  const ByteArray lines = find_dark_lines(
      gradients.min_intensity, 16, {MorphologyStep::dilation, MorphologyStep::erosion}, threads);
  const ByteArray ruled_lines = erode(lines, 1, threads);
  const ByteArray scores(make_box_2d(1, paper.intensities.size()));
  parallel_chunks(scores.size(), kTaskSize / 4, threads, [&](Index first, Index count, int) {
    dispatch<score_edges>(gradients, profiles, paper.intensities.data(), first, first + count,
                          scores.data());
  });
  Index stroke_length = kMinStrokeLength;
  const auto add_blocks = [&](Index first, Index count, InkStatistics& sum) {
    const ByteArray stroke_scores(make_box_2d(1, count, 0, first), 1, 0);
    dispatch<score_strokes>(scores, paper.intensities.width(), stroke_length, stroke_scores);
    Byte max_score = sum.max_score;
    for (const Byte score : stroke_scores) max_score = simd_max(max_score, score);
    sum.max_score = max_score;
    const Byte* max_gradient = gradients.max_gradient.data();
    for (Index i = first, texture = paper.texture_gradient; i < first + count; ++i) {
      const int gradient = max_gradient[i];
      if (gradient <= texture) continue;
      const int intensity = paper.intensities[i];
      const int contrast = subtract_saturated(intensity, gradients.min_intensity[i]);
      const bool is_ruled = 5 * (intensity - ruled_lines[i]) > 4 * contrast;
      const int weight = gradient * stroke_scores[i - first] * (is_ruled ? 1 : 256);
      sum.gradients.add(gradient, weight);
      sum.intensities.add(intensity, weight);
      sum.contrasts.add(contrast, weight);
    }
  };
  const auto measure = [&] {
    return accumulate_chunks<InkStatistics>(scores.size(), kTaskSize / 2, threads, add_blocks);
  };
  InkStatistics sum = measure();
  double min_score = kMinStrokeScore * paper.texture_gradient;
  if (sum.max_score <= min_score) {
    // A short mark, such as a page number, must be far clearer than a spot on the paper.
    stroke_length /= 2;
    min_score *= 3;
    sum = measure();
  }
  InkModel ink;
  const int gradient = sum.gradients.compute_quantile(0.3);
  // Noise that exceeds the upper bound of `texture_gradient` resembles weak strokes.
  ink.is_blank = gradient < 2 * paper.texture_gradient && is_blank(gray.get_view(), threads);
  if (gradient == 0 || sum.max_score <= min_score) return ink;
  return {sum.intensities.compute_median(), sum.contrasts.compute_quantile(0.95), gradient,
          ink.is_blank};
}

}  // namespace spectralcut::engines::binarize
