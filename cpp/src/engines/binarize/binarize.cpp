#include "spectralcut/binarize.hpp"

#include "core/errors.hpp"
#include "engines/binarize/stages.hpp"
#include "image/narrow.hpp"

namespace spectralcut {
namespace engines::binarize {
namespace {

/// Where edges are wide, as in a high-resolution scan, noise would displace their gradient maxima.
int count_smoothing_passes(double blur) {
  constexpr double kSharpBlur = 4.5;
  return static_cast<int>(std::clamp(0.4 * (blur * blur - kSharpBlur * kSharpBlur), 0.0, 12.0));
}

}  // namespace

PageCounts binarize_with_weights(const ImageView& page, const LabelView& labels,
                                 const Weights& weights, int threads, int bin_size) {
  if (is_narrow(page))
    return binarize_with_weights(transposed(page), transposed(labels, page.shape), weights, threads,
                                 bin_size);
  GrayPage gray = read_page(page, threads);
  const StrokeStatistics strokes = measure_strokes(gray.intensities, threads);
  if (strokes.is_inverted) invert_page(gray, threads);
  if (page.rgb && !gray.is_bilevel) darken_colored_pixels(page, gray, threads);
  if (const int pass_count = count_smoothing_passes(strokes.blur); pass_count > 0)
    gray.intensities = smooth_page(gray.intensities, pass_count, threads);
  const Gradients gradients(gray.intensities, threads);
  if (!gray.is_bilevel) invert_dark_regions(gray.intensities, gradients, threads);
  const PaperModel paper = estimate_paper(gray, gradients, strokes, threads);
  const EdgeProfiles profiles{dilate(gradients.max_gradient, 1, threads),
                              dilate(gradients.max_intensity, 1, threads),
                              erode(gradients.min_intensity, 1, threads)};
  const InkModel ink = measure_ink(gray, gradients, profiles, paper, threads);
  const HysteresisThresholds thresholds =
      compute_edge_thresholds(gray, gradients, profiles, paper, ink, weights, threads);
  const PageModel model{gray, gradients, paper, ink, thresholds, weights};
  return retry_at_half_resolution(model, label_page(model, labels, threads), labels, bin_size,
                                  threads);
}

}  // namespace engines::binarize

void check_page(const ImageView& page) {
  if (page.shape.size() != 2) {
    fail("a page must have 2 spatial axes, got ", page.shape.size(),
         "; name an axis of colors with channel_axis, or give a stack of pages to batch");
  }
  // Runs of pixels have 32-bit indices and ends.
  if (page.pixels() > INT32_MAX)
    fail("a page must have at most ", INT32_MAX, " pixels, got ", page.pixels());
}

PageCounts binarize(const ImageView& page, const LabelView& labels,
                    const BinarizeOptions& options) {
  check_page(page);
  return engines::binarize::binarize_with_weights(page, labels, {}, options.threads);
}

PageCounts binarize(const ImageView& page, const LabelView& labels, const BinarizeOptions& options,
                    Workspace& workspace) {
  const WorkspaceScope scope(workspace);
  return binarize(page, labels, options);
}

}  // namespace spectralcut
