// The stages of `binarize`, in order. A gradient is the intensity difference over two pixels, and a
// contrast is the difference from the paper's intensity.
#pragma once

#include "engines/binarize/blocks.hpp"
#include "engines/binarize/weights.hpp"
#include "filters/read_gray.hpp"

namespace spectralcut::engines::binarize {

/// A pixel with this contrast, relative to the paper's intensity, is clearly darker than the paper.
inline constexpr float kDarkContrast = 0.5F;

struct GrayPage {
  ByteArray intensities;    ///< Invalid pixels have the intensity of the paper.
  ByteArray valid;          ///< Zero at invalid pixels; empty if the image can have none.
  IntensityMap map;         ///< From the image's samples to `intensities`.
  bool is_bilevel = false;  ///< The image has two values, which have become 0 and 255.

  ImageView get_view() const {
    ImageView view(intensities.data(), {intensities.height(), intensities.width()});
    view.mask = valid.empty() ? nullptr : valid.data();
    return view;
  }

  bool is_valid_block(Index y, Index x) const {
    return valid.empty() || valid.row(kBlockSize * y)[kBlockSize * x] != 0;
  }
};

/// Reads the luma as bytes. Other pixel types are scaled to that range.
GrayPage read_page(const ImageView& image, int threads);

/// Sets the invalid pixels to the median intensity, which is the paper's, so that they form no
/// edge.
void fill_invalid_pixels(GrayPage& gray);

/// Estimates from a sample of rows, with lengths in pixels.
struct StrokeStatistics {
  bool is_inverted;  ///< The page is mostly dark, and has light text.
  int width;         ///< Along a row.
  double blur;       ///< The height of a sharp edge over its largest one-pixel difference.
};

StrokeStatistics measure_strokes(ArrayView<Byte> gray, int threads);

/// Replaces the page by its negative.
void invert_page(GrayPage& gray, int threads);

/// Darkens the pixels of an RGB `image` whose hue differs from the paper's, because luma
/// underestimates the contrast of colored ink.
void darken_colored_pixels(const ImageView& image, GrayPage& gray, int threads);

/// A Gaussian blur with a variance of `pass_count` / 2.
ByteArray smooth_page(ByteView gray, int pass_count, int threads);

struct Gradients {
  Gradients(ByteView gray, int threads);

  /// Recomputes the values within `box`, which starts at the corner of a block.
  void update(ByteView gray, const Box& box, int threads) const;

  ByteArray ridges;  ///< For each pixel, the gradient after non-maximum suppression.
  /// For each block, the extremes of the gradients and of the smoothed intensities.
  ByteArray max_gradient;
  ByteArray max_intensity;
  ByteArray min_intensity;
};

/// The extremes of `Gradients` over 3 by 3 blocks, which span the whole profile of an edge.
struct EdgeProfiles {
  ByteArray gradients;
  ByteArray maxima;
  ByteArray minima;
};

struct LetterEvidence {
  bool has_concave_holes;    ///< The holes of a dark component are like letters, or like words.
  bool has_inverted_region;  ///< They also form words, and its outline is simple.
  bool is_light_text;        ///< Nearly everything light is a letter, even if the border cuts it.
};

/// Analyzes the components of the pixels below and above `threshold`.
LetterEvidence find_light_letters(ArrayView<Byte> gray, int threshold, int threads);

/// Turns each dark region of `gray` that contains light letters into paper, and everything that
/// differs from its background into ink. Updates `gradients`.
void invert_dark_regions(ArrayView<Byte> gray, const Gradients& gradients, int threads);

struct PaperModel {
  ByteArray intensities;  ///< For each block, as it would be without ink.
  /// For each block in or beside a solid area of ink, half the area's contrast; elsewhere 255.
  ByteArray solid_thresholds;
  int texture_gradient;  ///< The largest gradient that noise and the paper's texture explain.
};

PaperModel estimate_paper(const GrayPage& gray, const Gradients& gradients,
                          const StrokeStatistics& strokes, int threads);

/// The default values describe a page without strokes, which keeps only what is clearly darker than
/// the paper.
struct InkModel {
  int paper_intensity = 255;  ///< The typical one beside the ink.
  int contrast = 200;
  int gradient = 0;       ///< At the edges of the ink; 0 if there are none.
  bool is_blank = false;  ///< The page is only noise, so not even its darkest pixels are ink.

  double darkness() const { return static_cast<double>(contrast) / paper_intensity; }

  /// A pixel with less contrast is never in a stroke. The unit is 1/256 of the paper's intensity.
  Byte get_min_contrast_fraction() const {
    return saturate_to_byte(256 * 0.16 * std::min(darkness(), 1.0));
  }
};

InkModel measure_ink(const GrayPage& gray, const Gradients& gradients, const EdgeProfiles& profiles,
                     const PaperModel& paper, int threads);

/// Whether an edge whose dark side has this `contrast` bounds ink, and is no step in the paper.
SPECTRALCUT_KERNEL bool is_ink_edge(int gradient, int contrast) { return 2 * contrast >= gradient; }

/// Canny's thresholds for each block: an edge starts above `high`, and continues above `low`.
struct HysteresisThresholds {
  ByteArray high;
  ByteArray low;
  double faint_fraction = 0;  ///< The fraction of the page's edges that are faint.
};

HysteresisThresholds compute_edge_thresholds(const GrayPage& gray, const Gradients& gradients,
                                             const EdgeProfiles& profiles, const PaperModel& paper,
                                             const InkModel& ink, const Weights& weights,
                                             int threads);

struct PageModel {
  const GrayPage& gray;
  const Gradients& gradients;
  const PaperModel& paper;
  const InkModel& ink;
  const HysteresisThresholds& thresholds;
  const Weights& weights;
};

/// Labels the page tile by tile.
PageCounts label_page(const PageModel& page, const LabelView& labels, int threads);

/// Replaces `labels`, which have `counts`, if the page has faint text that only binning reveals.
/// Returns the final counts.
PageCounts retry_at_half_resolution(const PageModel& page, const PageCounts& counts,
                                    const LabelView& labels, int bin_size, int threads);

}  // namespace spectralcut::engines::binarize
