// A closing removes the strokes from the paper. Any wider dark area is a margin if it is connected
// to a long section of the image border, and otherwise either solid ink or tinted paper.
#include "analysis/noise/noise_level.hpp"
#include "core/sampling.hpp"
#include "engines/binarize/stages.hpp"
#include "engines/binarize/weighted_histogram.hpp"
#include "filters/reconstruction.hpp"
#include "labels/blobs.hpp"

namespace spectralcut::engines::binarize {
namespace {

/// Dark areas are tested below each of these fractions of the surrounding paper, so that solid ink
/// is also found on a stain. Below the last one, everything but a shadow is ink.
constexpr std::array<double, 3> kSolidLevels{0.7, 0.5, 0.3};
/// A solid area's contrast relative to the paper, plus the step at its border relative to that
/// contrast, exceeds this. A stain or a shadow is pale and has a soft border.
constexpr double kMinSolidScore = 0.95;

/// Uses the blocks with the lowest gradients, which lie between the lines even in dense text.
/// Constant blocks are clean paper if there are many around the edges, and otherwise margins that a
/// scanner has filled. The pixels' noise gives an upper bound for images that have no smooth area,
/// such as a barcode.
int estimate_texture_gradient(const GrayPage& gray, ByteView max_gradient, int threads) {
  const ByteArray nearby_max = dilate(max_gradient, 3, threads);
  const Strata strata(max_gradient.size(), 4096);
  WeightedHistogram histogram;
  Index constant_count = 0;
  for (Index i = 0; i < strata.size(); ++i) {
    const Index block = strata.sample_index(i);
    if (max_gradient[block] > 0) histogram.add(max_gradient[block]);
    constant_count += max_gradient[block] == 0 && nearby_max[block] > 0 ? 1 : 0;
  }
  if (3 * constant_count > histogram.sum_above(0)) histogram.add(0, constant_count);
  // Gradients are rounded down, and the maximum of a texture is about 2.6 times its lower quartile.
  const double texture = 2.6 * (histogram.compute_lower_mean(0.5) + 0.5);
  const double sigma = estimate_noise(gray.get_view()).sigma;
  return static_cast<int>(std::clamp(texture, 6.0, std::clamp(5 * sigma, 20.0, 60.0)));
}

/// Raises each dark area to the intensity of the paper around it, unless it is connected to a dark
/// section of the border that is at least 3/4 as long as the shorter side, or to one of four dark
/// corners.
ByteArray fill_enclosed_areas(ByteView paper, int threads) {
  const Index height = paper.height();
  const Index width = paper.width();
  Vector<Index> border;  // clockwise
  border.reserve(2 * (height + width));
  for (Index x = 0; x < width; ++x) border.push_back(x);
  for (Index y = 0; y < height; ++y) border.push_back(y * width + width - 1);
  for (Index i = 0; i < width + height; ++i) border.push_back(paper.size() - 1 - border[i]);
  const auto length = static_cast<Index>(border.size());
  const Index radius = 3 * std::min(height, width) / 8;
  const ByteArray profile(make_box_2d(1, length + 4 * radius));
  for (Index i = 0; i < profile.size(); ++i) profile[i] = paper[border[i % length]];
  const ByteArray closed = close(profile, radius, 1);
  ByteArray filled(paper.box(), 1, 255);
  for (Index i = 2 * radius; i < 2 * radius + length; ++i) filled[border[i % length]] = closed[i];
  // The margin of a rotated page consists of four short sections, one at each corner.
  const std::array corners{Index{0}, width - 1, paper.size() - width, paper.size() - 1};
  Byte brightest = 0;
  for (const Index i : corners) brightest = std::max(brightest, paper[i]);
  for (const Index i : corners) filled[i] = std::min(filled[i], brightest);
  reconstruct_by_erosion(paper, filled, 4, threads);
  return filled;
}

/// Marks the blocks that are below `fraction` / 256 of `surroundings`, by more than `noise`, and
/// below their `limits`.
SPECTRALCUT_KERNEL bool mark_dark_blocks(const Byte* paper, const Byte* surroundings,
                                         const Byte* limits, Index count, Byte fraction, Byte noise,
                                         Byte* is_dark) {
  Byte found = 0;
#pragma omp simd reduction(| : found)
  for (Index i = 0; i < count; ++i) {
    const Byte limit =
        simd_min(scale_byte(surroundings[i], fraction), subtract_saturated(surroundings[i], noise));
    is_dark[i] = paper[i] < simd_min(limit, limits[i]) ? 1 : 0;
    found |= is_dark[i];
  }
  return found != 0;
}

/// Sums over the blocks of a connected dark area.
struct DarkArea {
  Index contrast = 0;
  Index surroundings = 0;
  Index block_count = 0;
  Index border_step = 0;
  Index border_count = 0;
  Index text_count = 0;    ///< Interior blocks that contain something much darker.
  Index filled_count = 0;  ///< Blocks that are much darker throughout, as in a wide stroke.
  /// Interior blocks that contain something much darker relative to the area's own intensity, as
  /// text in a shadow is, and their intensities.
  Index shaded_text_count = 0;
  Index shaded_text_paper = 0;
  Index image_border_count = 0;
  /// The contrasts of the interior blocks' darkest pixels, for the shaded text and for the rest.
  Index shaded_text_contrast = 0;
  Index texture_contrast = 0;

  void add(const DarkArea& other) {
    for (const auto member :
         {&DarkArea::contrast, &DarkArea::surroundings, &DarkArea::block_count,
          &DarkArea::border_step, &DarkArea::border_count, &DarkArea::text_count,
          &DarkArea::filled_count, &DarkArea::shaded_text_count, &DarkArea::shaded_text_paper,
          &DarkArea::image_border_count, &DarkArea::shaded_text_contrast,
          &DarkArea::texture_contrast})
      this->*member += other.*member;
  }

  bool has_shaded_text(Index min_count) const {
    return shaded_text_count >= std::max(min_count, block_count / 32) &&
           filled_count < shaded_text_count;
  }

  /// Faint text, as on a gray sheet under a white scanner lid, needs several words that stand out
  /// from the area's own texture. A colored area has more noise than the paper.
  bool has_faint_text() const {
    const Index texture_count = block_count - border_count - shaded_text_count;
    return has_shaded_text(256) &&
           shaded_text_contrast * texture_count > 2 * texture_contrast * shaded_text_count;
  }

  bool has_text() const {
    return (text_count >= 8 && filled_count < text_count) || has_faint_text();
  }

  /// A shadow enters from outside the image, and text continues under it.
  bool is_shadow() const { return image_border_count > 0 && has_shaded_text(8); }

  bool is_solid(bool is_deep) const {
    const double mean_contrast = static_cast<double>(contrast) / block_count;
    const double sharpness = border_step / mean_contrast / std::max<Index>(border_count, 1);
    return !is_shadow() &&
           (is_deep || (!has_text() &&
                        static_cast<double>(contrast) / surroundings + sharpness > kMinSolidScore));
  }

  /// Returns the intensity below which a part of this area may still be solid: clearly below that
  /// of the paper on which its text lies.
  Byte get_solid_limit() const {
    if (shaded_text_count == 0 || !(has_text() || is_shadow())) return 255;
    const double deep = is_shadow() ? 0 : kSolidLevels.back() * surroundings / block_count;
    return saturate_to_byte(
        std::max(kSolidLevels.front() * shaded_text_paper / shaded_text_count, deep));
  }
};

/// Returns a mask of the blocks of `closed` that are solid ink, or an empty array if there is none.
/// The step at a border counts only up to `edge_width` times its gradient, so a border that is
/// softer than the strokes' edges has a smaller step.
ByteArray find_solid_blocks(ByteView closed, ByteView surroundings, const Gradients& gradients,
                            const PaperModel& paper, double edge_width, int threads) {
  ByteArray is_solid;
  const ByteArray is_dark(closed.box());
  const ByteArray limits(closed.box(), 1, 255);
  for (const double level : kSolidLevels) {
    if (!dispatch<mark_dark_blocks>(closed.data(), surroundings.data(), limits.data(),
                                    closed.size(), static_cast<Byte>(256 * level),
                                    static_cast<Byte>(2 * paper.texture_gradient), is_dark.data()))
      break;
    const Blobs blobs(Runs(is_dark.data(), closed.shape(), Byte{0}), {closed.shape(), {}, 2},
                      threads, Connectivity::faces);
    const ByteArray is_interior = erode(is_dark, 1, threads);
    const ByteArray nearby_max = dilate(closed, 2, threads);
    const ByteArray edge_gradients = dilate(gradients.max_gradient, 1, threads);
    const auto measure_block = [&](Index y, Index x) {
      const Index i = y * closed.width() + x;
      const int step =
          std::min(nearby_max[i] - closed[i], static_cast<int>(edge_width * edge_gradients[i]));
      const int margin = std::max(surroundings[i] / 6, 2 * paper.texture_gradient);
      const int intensity = paper.intensities[i];
      const int contrast = is_interior[i] ? intensity - gradients.min_intensity[i] : 0;
      const bool has_shaded_text = contrast > std::max(intensity / 8, 2 * paper.texture_gradient);
      // Noise separates a block's extremes, so its maximum needs less of a margin.
      return DarkArea{surroundings[i] - closed[i],
                      surroundings[i],
                      1,
                      is_interior[i] ? 0 : step,
                      !is_interior[i],
                      contrast > margin,
                      gradients.max_intensity[i] < intensity - margin * 2 / 3,
                      has_shaded_text,
                      has_shaded_text ? intensity : 0,
                      y == 0 || x == 0 || y + 1 == closed.height() || x + 1 == closed.width(),
                      has_shaded_text ? contrast : 0,
                      has_shaded_text ? 0 : contrast};
    };
    Vector<DarkArea> run_sums(blobs.runs.size());
    parallel_chunks(closed.height(), 16, threads, [&](Index top, Index row_count, int) {
      for (Index y = top; y < top + row_count; ++y) {
        for (auto run = blobs.runs.row_start(y); run < blobs.runs.row_start(y + 1); ++run) {
          for (Index x = blobs.runs[run].first; x < blobs.runs[run].end; ++x)
            run_sums[run].add(measure_block(y, x));
        }
      }
    });
    Vector<DarkArea> areas(blobs.count);
    blobs.runs.for_each(
        [&](Index, std::int32_t run) { areas[blobs.runs[run].label].add(run_sums[run]); });
    blobs.runs.for_each([&](Index y, std::int32_t index) {
      const Run& run = blobs.runs[index];
      const DarkArea& area = areas[run.label];
      std::fill_n(limits.row(y) + run.first, run.length(), area.get_solid_limit());
      if (!area.is_solid(level == kSolidLevels.back())) return;
      if (is_solid.empty()) is_solid = ByteArray(closed.box(), 1, 0);
      std::fill_n(is_solid.row(y) + run.first, run.length(), 1);
    });
  }
  return is_solid;
}

}  // namespace

PaperModel estimate_paper(const GrayPage& gray, const Gradients& gradients,
                          const StrokeStatistics& strokes, int threads) {
  const Index radius = std::max(strokes.width - 1, 1);  // in blocks: a closing over about 8 strokes
  const ByteArray closed = close(gradients.max_intensity, radius, threads);
  const ByteArray surroundings = fill_enclosed_areas(closed, threads);
  // A block's maximum may lie beyond a step in the paper, which the erosion undoes.
  PaperModel paper{erode(gray.is_bilevel ? surroundings : closed, 1, threads),
                   ByteArray(closed.box(), 1, 255),
                   estimate_texture_gradient(gray, gradients.max_gradient, threads)};
  const double edge_width = 0.4 * std::clamp(strokes.blur, 3.0, 6.0);
  const ByteArray is_solid =
      find_solid_blocks(closed, surroundings, gradients, paper, edge_width, threads);
  if (is_solid.empty()) return paper;
  // The blurred border of a solid area extends beyond its blocks.
  const ByteArray is_near_solid = dilate(is_solid, 3, threads);
  const ByteArray darkest = erode(closed, 3, threads);
  const ByteArray outer_paper = erode(surroundings, 1, threads);
  parallel_chunks(closed.size(), kTaskSize, threads, [&](Index first, Index count, int) {
    for (Index i = first; i < first + count; ++i) {
      if (!is_near_solid[i]) continue;
      paper.intensities[i] = outer_paper[i];
      paper.solid_thresholds[i] =
          static_cast<Byte>(std::max((outer_paper[i] - darkest[i]) / 2, paper.texture_gradient));
    }
  });
  return paper;
}

}  // namespace spectralcut::engines::binarize
