// The thresholds lie between the gradients of the text and of the clutter around it. They decrease
// with the illumination, and further where there is faint text.
#include <algorithm>
#include <array>
#include <optional>

#include "engines/binarize/stages.hpp"
#include "engines/binarize/weighted_histogram.hpp"

namespace spectralcut::engines::binarize {
namespace {

/// Clutter is show-through, stains and fibers: whatever lies within this many blocks of the text,
/// but not adjacent to it. Empty margins would make any page look clean.
constexpr Index kClutterRadius = 32;
constexpr double kClutterQuantile = 0.9;

/// Fractions of the text's gradient: the upper limit of clutter, and the range of faint text.
constexpr float kMaxClutterGradient = 0.8F;
constexpr float kMinFaintGradient = 0.25F;
constexpr float kMaxFaintGradient = 0.55F;

/// The thresholds as fractions of the gradients of the clutter and of the faint text.
constexpr double kLowPerClutter = 0.78;
constexpr double kHighPerFaint = 0.8;
constexpr double kLowPerFaint = 0.45;

/// Faint text is detected in square zones of this many blocks, each with its eight neighbors.
constexpr Index kZoneSize = 8;
constexpr Index kMinFaintBlocks = 15;
/// Fractions of the block count and of the sharpness of the high-contrast text.
constexpr double kMinFaintFraction = 0.3;
constexpr double kMinSharpness = 0.9;
/// An edge whose gradient reaches this fraction of its height is about as sharp as a scan can be.
/// It is not show-through, which the paper blurs.
constexpr float kSurfaceSharpness = 0.63F;

/// For each intensity of the paper, its illumination relative to the typical one.
using IlluminationTable = std::array<float, 256>;

IlluminationTable compute_illumination(const InkModel& ink) {
  constexpr float kMinIllumination = 0.25F;
  IlluminationTable illumination{};
  for (int intensity = 0; intensity < 256; ++intensity) {
    illumination[intensity] =
        std::max(kMinIllumination, static_cast<float>(intensity) / ink.paper_intensity);
  }
  return illumination;
}

/// Sums over the blocks that contain an edge.
struct EdgeSums {
  Index block_count = 0;
  Index gradients = 0;
  Index heights = 0;

  void add(const EdgeSums& other) {
    block_count += other.block_count;
    gradients += other.gradients;
    heights += other.heights;
  }
  double sharpness() const { return static_cast<double>(gradients) / std::max<Index>(heights, 1); }
};

/// Sums over the whole page.
struct PageSums {
  EdgeSums strong;
  Index faint_count = 0;
  WeightedHistogram clutter;

  void add(const PageSums& other) {
    strong.add(other.strong);
    faint_count += other.faint_count;
    clutter.add(other.clutter);
  }
};

/// Statistics of every second block, in a checkerboard pattern.
class EdgeStatistics {
 public:
  EdgeStatistics(const GrayPage& gray, const Gradients& gradients, const EdgeProfiles& profiles,
                 const PaperModel& paper, const InkModel& ink,
                 const IlluminationTable& illumination, int threads)
      : rows_(divide_up(paper.intensities.height(), kZoneSize)),
        columns_(divide_up(paper.intensities.width(), kZoneSize)),
        zones_(rows_ * columns_) {
    const ByteArray nearby_max = dilate(gradients.max_gradient, kClutterRadius, threads);
    const auto min_gradient = static_cast<int>(
        std::max<double>(kMinFaintGradient * ink.gradient, 1.5 * paper.texture_gradient));
    const Index width = nearby_max.width();
    const auto add_rows = [&](Index top, Index row_count, PageSums& sums) {
      for (Index y = top; y < top + row_count; ++y) {
        for (Index x = y % 2, i = y * width + x; x < width; x += 2, i += 2) {
          const int gradient = gradients.max_gradient[i];
          const int edge_gradient = profiles.gradients[i];
          const int intensity = paper.intensities[i];
          if (gradient > min_gradient && !is_ink_edge(gradient, intensity - profiles.minima[i]))
            continue;
          const float unit = ink.gradient * illumination[intensity];
          const int height = profiles.maxima[i] - profiles.minima[i];
          const bool is_sharp =
              edge_gradient > min_gradient && edge_gradient >= kSurfaceSharpness * height;
          if (edge_gradient < kMaxClutterGradient * unit && !is_sharp &&
              nearby_max[i] >= kMaxClutterGradient * unit && gray.is_valid_block(y, x)) {
            sums.clutter.add(static_cast<int>(gradient / illumination[intensity]));
          }
          if (gradient <= min_gradient || 5 * gradient < 4 * edge_gradient)
            continue;  // the block contains no edge
          Zone& zone = zones_[y / kZoneSize * columns_ + x / kZoneSize];
          const bool is_strong = edge_gradient >= kMaxFaintGradient * unit;
          const EdgeSums edge{1, edge_gradient, height};
          (is_strong ? zone.strong : zone.faint).add(edge);
          if (is_strong) sums.strong.add(edge);
          zone.exceeds_clutter |= edge_gradient >= kMaxClutterGradient * unit;
          sums.faint_count += is_strong ? 0 : 1;
        }
      }
    };
    page_ = accumulate_chunks<PageSums>(nearby_max.height(), kZoneSize, threads, add_rows);
  }

  int clutter() const { return page_.clutter.compute_quantile(kClutterQuantile); }
  double faint_fraction() const {
    return page_.faint_count / (page_.faint_count + page_.strong.block_count + 1.0);
  }

  /// The gradient of the faint text in and around a zone. Such text is as sharp as the rest,
  /// whereas show-through is blurred by the paper.
  std::optional<double> find_faint_gradient(Index row, Index column) const {
    Zone sum;
    for (Index y = std::max<Index>(row - 1, 0); y < std::min(row + 2, rows_); ++y) {
      for (Index x = std::max<Index>(column - 1, 0); x < std::min(column + 2, columns_); ++x) {
        sum.faint.add(zones_[y * columns_ + x].faint);
        sum.strong.add(zones_[y * columns_ + x].strong);
        sum.exceeds_clutter |= zones_[y * columns_ + x].exceeds_clutter;
      }
    }
    // Gray or colored ink on its own would otherwise be taken for clutter.
    if (!sum.exceeds_clutter) sum.faint.add(std::exchange(sum.strong, {}));
    if (sum.faint.block_count < kMinFaintBlocks ||
        sum.faint.block_count < kMinFaintFraction * sum.strong.block_count)
      return std::nullopt;
    // Noise and neighboring strokes add to the height of a faint edge, so on a sharp scan it may
    // be slightly less sharp.
    const double reference = page_.strong.sharpness();
    if (sum.faint.sharpness() <
        std::clamp<double>(kSurfaceSharpness, 0.85 * reference, kMinSharpness * reference))
      return std::nullopt;
    return static_cast<double>(sum.faint.gradients) / sum.faint.block_count;
  }

 private:
  struct Zone {
    EdgeSums faint;
    EdgeSums strong;
    bool exceeds_clutter = false;
  };

  Index rows_;
  Index columns_;
  Vector<Zone> zones_;
  PageSums page_;
};

/// Writes `low`, limited to a fraction of `high` but not below `floor`, or 255 in a block that is
/// solid ink throughout. That excludes the block from the minimum cut, whose augmenting paths would
/// be long there.
SPECTRALCUT_KERNEL void fill_low_thresholds(const Byte* paper, const Byte* solid_thresholds,
                                            const Byte* max_intensity, const Byte* high,
                                            Index count, Byte floor, Byte low, Byte* output) {
#pragma omp simd
  for (Index i = 0; i < count; ++i) {
    const Byte limited = simd_max(simd_min(low, scale_byte(high[i], 256 * 3 / 5)), floor);
    output[i] =
        subtract_saturated(paper[i], max_intensity[i]) > solid_thresholds[i] ? 255 : limited;
  }
}

void clamp_box(ArrayView<Byte> values, const Box& box, Byte maximum) {
  for_each_row(box, [&](const Index3& position) {
    Byte* row = values.at(position);
    for (Index x = 0; x < box.shape[2]; ++x) row[x] = std::min(row[x], maximum);
  });
}

}  // namespace

HysteresisThresholds compute_edge_thresholds(const GrayPage& gray, const Gradients& gradients,
                                             const EdgeProfiles& profiles, const PaperModel& paper,
                                             const InkModel& ink, const Weights& weights,
                                             int threads) {
  const Box& grid = paper.intensities.box();
  if (ink.gradient == 0) return {ByteArray(grid, 1, 255), ByteArray(grid, 1, 255)};
  const IlluminationTable illumination = compute_illumination(ink);
  const EdgeStatistics statistics(gray, gradients, profiles, paper, ink, illumination, threads);

  // `high` decreases with the illumination, and `low` only in a deep shadow, because a dark stain
  // has as much texture as clean paper.
  const double clutter = std::min<double>(statistics.clutter(), 0.5 * ink.gradient);
  // Without clutter, `high` is low enough for a blurred decimal point.
  const double high = std::min(0.5 * ink.gradient, 0.3 * ink.gradient + 2 * clutter) + clutter;
  const Byte floor = saturate_to_byte(weights.low_per_texture * paper.texture_gradient);
  const Byte low = saturate_to_byte(0.03 * ink.gradient + kLowPerClutter * clutter);
  std::array<Byte, 256> high_table{};
  for (int intensity = 0; intensity < 256; ++intensity) {
    high_table[intensity] = saturate_to_byte(std::max(
        weights.high_per_texture * paper.texture_gradient, high * illumination[intensity]));
  }
  HysteresisThresholds thresholds{ByteArray(grid), ByteArray(grid), statistics.faint_fraction()};
  parallel_chunks(grid.shape[1], kZoneSize, threads, [&](Index top, Index row_count, int) {
    const ByteView rows = slice_rows(paper.intensities, top, top + row_count);
    std::transform(rows.begin(), rows.end(), thresholds.high.row(top),
                   [&](Byte intensity) { return high_table[intensity]; });
    dispatch<fill_low_thresholds>(rows.data(), paper.solid_thresholds.row(top),
                                  gradients.max_intensity.row(top), thresholds.high.row(top),
                                  rows.size(), floor, low, thresholds.low.row(top));
    for (Index left = 0; left < grid.shape[2]; left += kZoneSize) {
      if (const auto faint = statistics.find_faint_gradient(top / kZoneSize, left / kZoneSize)) {
        const Box zone = make_box_2d(kZoneSize, kZoneSize, top, left).intersected(grid);
        clamp_box(thresholds.high, zone, saturate_to_byte(kHighPerFaint * *faint));
        clamp_box(thresholds.low, zone, saturate_to_byte(kLowPerFaint * *faint));
      }
    }
  });
  return thresholds;
}

}  // namespace spectralcut::engines::binarize
