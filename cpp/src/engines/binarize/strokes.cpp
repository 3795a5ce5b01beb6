#include <algorithm>
#include <array>
#include <cstdlib>

#include "analysis/noise/noise_level.hpp"
#include "core/sampling.hpp"
#include "engines/binarize/row_profile.hpp"
#include "engines/binarize/stages.hpp"
#include "engines/binarize/weighted_histogram.hpp"

namespace spectralcut::engines::binarize {
namespace {

/// The mean of (gap - width) / (gap + width) over the light strokes that makes a page a negative.
/// It is about 0.3 for text, and about 0 for a barcode or a matrix code.
constexpr double kMinInversionVote = 0.12;

/// The sum of the squared gradients along a row.
SPECTRALCUT_KERNEL std::int32_t compute_gradient_energy(const Byte* row, Index count) {
  std::int32_t sum = 0;
  for (Index x = 2; x < count; ++x) {
    const auto step = static_cast<std::int16_t>(row[x] - row[x - 2]);
    sum += step * step;
  }
  return sum;
}

/// Returns the row segment of `band` with the most gradient energy, which crosses even an isolated
/// word.
ByteView select_row(ByteView gray, const Box& band) {
  ByteView best;
  std::int32_t max_energy = -1;
  for (const Box& rows : split_box(band, {1, 4, 4096})) {
    const ByteView segment(gray.at(rows.first), make_box_2d(1, rows.shape[2]));
    const std::int32_t energy = dispatch<compute_gradient_energy>(segment.data(), segment.size());
    if (energy <= max_energy) continue;
    max_energy = energy;
    best = segment;
  }
  return best;
}

/// Returns the contrast to which that of each crossing is limited, so that a few grains of dust
/// cannot outweigh faint text. Only contrasts above `noise_contrast` count, which spares a single
/// word on a noisy page.
int compute_max_contrast(const WeightedHistogram& contrasts, int noise_contrast) {
  const auto limited_count = std::min<std::int64_t>(12, contrasts.sum_above(noise_contrast) / 16);
  if (limited_count == 0) return 255;
  return contrasts.compute_quantile(1 -
                                    static_cast<double>(limited_count) / contrasts.sum_above(0));
}

/// Sums over crossings, with weights that rise steeply with the contrast to suppress noise.
struct CrossingSums {
  std::array<WeightedHistogram, 2> widths;  ///< Of dark and of light strokes.
  WeightedHistogram blurs;
  WeightedHistogram edge_intensities;
  WeightedHistogram contrasts;
  std::int64_t inversion_vote = 0;
  std::int64_t total_vote = 0;

  /// A stroke is narrower than the gaps beside it.
  void add(const Crossing& crossing, int max_contrast) {
    const std::int64_t contrast = std::min(crossing.contrast, max_contrast);
    const std::int64_t weight = contrast * contrast * contrast;
    widths[crossing.is_light ? 1 : 0].add(crossing.width, weight * contrast);
    blurs.add(crossing.blur, weight * contrast);
    edge_intensities.add(crossing.edge_intensity, weight);
    contrasts.add(static_cast<int>(contrast), weight);
    for (const int gap : crossing.gaps) {
      inversion_vote += (crossing.is_light ? weight : -weight) * (gap - crossing.width) /
                        std::max(gap + crossing.width, 1);
      total_vote += weight;
    }
  }

  void add(const CrossingSums& other) {
    for (const int i : {0, 1}) widths[i].add(other.widths[i]);
    blurs.add(other.blurs);
    edge_intensities.add(other.edge_intensities);
    contrasts.add(other.contrasts);
    inversion_vote += other.inversion_vote;
    total_vote += other.total_vote;
  }
};

/// How much of a page is on the dark side of its strokes' edges.
struct Darkness {
  double fraction = 0;
  bool has_dark_border = false;
  /// The border is dark, and the page has two levels, unlike a shaded one, which a threshold cuts
  /// into blotches.
  bool may_be_crop = false;
};

/// Measures by `threshold`, which shading misleads.
Darkness measure_darkness(ByteView gray, int threshold) {
  const Strata strata(gray.size(), 2048);
  WeightedHistogram border;
  WeightedHistogram distances;
  Index dark_count = 0;
  for (Index i = 0; i < strata.size(); ++i) {
    const Index index = strata.sample_index(i);
    dark_count += gray[index] < threshold ? 1 : 0;
    distances.add(std::abs(gray[index] - threshold));
    border.add(gray.row(index / gray.width())[i % 2 * (gray.width() - 1)]);
    border.add(gray.row(i % 2 * (gray.height() - 1))[index % gray.width()]);
  }
  const bool has_dark_border = border.compute_quantile(0.55) < threshold;
  return {static_cast<double>(dark_count) / strata.size(), has_dark_border,
          has_dark_border && 3 * dark_count > strata.size() &&
              2 * distances.compute_quantile(1.0 / 3) > distances.compute_quantile(0.9)};
}

/// Measures by the edges of `rows`, which the paper's texture misleads.
Darkness measure_darkness(const Vector<RowProfile>& rows, int contrast, int threshold) {
  DarkCounts total;
  Index pixel_count = 0;
  for (const RowProfile& row : rows) {
    const DarkCounts counts = row.count_dark_pixels(contrast / 2, threshold);
    total = {total.pixel_count + counts.pixel_count, total.end_count + counts.end_count};
    pixel_count += row.size();
  }
  return {static_cast<double>(total.pixel_count) / pixel_count,
          total.end_count > 0.55 * 2 * static_cast<double>(rows.size())};
}

bool is_negative(ArrayView<Byte> gray, const Vector<RowProfile>& rows, const CrossingSums& sums,
                 int noise_contrast, int threads) {
  const int threshold = sums.edge_intensities.compute_median();
  const int contrast = sums.contrasts.compute_median();
  const Darkness global = measure_darkness(gray, threshold);
  // On a page without text the strokes are noise, whose vote is random.
  const bool has_light_strokes =
      sums.inversion_vote > kMinInversionVote * sums.total_vote && contrast > noise_contrast;
  const Darkness local =
      has_light_strokes ? measure_darkness(rows, contrast, threshold) : Darkness();
  const double dark_fraction = std::max(global.fraction, local.fraction);
  // The gaps in a crop of bold letters are strokes too, but are wide relative to the image.
  const bool is_thin = 24 * sums.widths[1].compute_median() < std::min(gray.height(), gray.width());
  const bool has_dark_background = has_light_strokes && dark_fraction > (is_thin ? 0.6 : 0.75);
  if (has_dark_background && (global.has_dark_border || local.has_dark_border)) return true;
  // Any other page needs letters. It may be a dark figure with light details, or bold text in a
  // frame. Conversely, bold light letters are no narrower than their gaps.
  const bool may_have_region = has_light_strokes && dark_fraction > 0.5;
  if (!may_have_region && !global.may_be_crop) return false;
  const LetterEvidence letters = find_light_letters(gray, threshold, threads);
  return (has_dark_background && is_thin && letters.has_concave_holes) ||
         (may_have_region && letters.has_inverted_region) ||
         (global.may_be_crop && letters.is_light_text);
}

}  // namespace

StrokeStatistics measure_strokes(ArrayView<Byte> gray, int threads) {
  // A small page has 16 bands, and a large one up to about 128.
  const Index area = std::clamp(2 * kTaskSize, gray.size() / 128, divide_up(gray.size(), 16));
  const Index width = std::min(gray.width(), std::max<Index>(4096, area / gray.height()));
  const Vector<Box> bands = split_box(gray.box(), {1, divide_up(area, width), width});
  const auto band_count = static_cast<Index>(bands.size());
  Vector<RowProfile> rows(band_count);
  double sigma = 0;
  // The first task estimates the noise, beside the bands.
  const auto contrasts = accumulate_chunks<WeightedHistogram>(
      band_count + 1, 1, threads, [&](Index task, Index, WeightedHistogram& part) {
        if (task == 0) {
          sigma = estimate_noise(ImageView(gray.data(), {gray.height(), gray.width()})).white_sigma;
          return;
        }
        const RowProfile& row = rows[task - 1] = RowProfile(select_row(gray, bands[task - 1]));
        for (const Crossing& crossing : row.crossings()) part.add(crossing.contrast);
      });
  const int noise_contrast = std::max(static_cast<int>(5 * sigma), 10);
  const int max_contrast = compute_max_contrast(contrasts, noise_contrast);
  const auto sums = accumulate_chunks<CrossingSums>(
      band_count, 8, threads, [&](Index first, Index count, CrossingSums& part) {
        for (Index band = first; band < first + count; ++band) {
          for (const Crossing& crossing : rows[band].crossings()) part.add(crossing, max_contrast);
        }
      });
  const bool is_inverted = is_negative(gray, rows, sums, noise_contrast, threads);
  return {is_inverted, sums.widths[is_inverted ? 1 : 0].compute_median(),
          sums.blurs.compute_median() / 16.0};
}

}  // namespace spectralcut::engines::binarize
