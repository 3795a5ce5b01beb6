// Samples pixels for histograms, outlier detection and the noise profile. Their positions depend
// only on the image's shape, so each block of an image can contribute its samples independently.
#pragma once

#include "analysis/histogram/level_key.hpp"
#include "analysis/histogram/workspace.hpp"
#include "core/function_ref.hpp"
#include "core/sampling.hpp"
#include "image/box.hpp"
#include "image/gray_source.hpp"
#include "spectralcut/block_histogram.hpp"

namespace spectralcut {

/// Sampled levels; `valid` is zero for invalid pixels.
struct KeySamples {
  Key* keys;
  std::uint8_t* valid;
};

/// Runs of `length` pixels in row-major order. Of each `stride` consecutive runs a random one is
/// chosen, and of each `step` of those a random one again. Patterns that differ only in `phase`,
/// which is below `step`, are disjoint.
struct RunPattern {
  Index length;
  Index stride = 1;
  Index step = 1;
  Index phase = 0;

  /// The pattern has one run in each period.
  Index period() const { return length * stride * step; }
  Index get_run_start(Index period_index) const;
};

/// The sample positions. The image is a stack of planes over its last two nonsingleton axes.
class SamplingPlan {
 public:
  static constexpr Index kStripLength = 32;
  static constexpr Index kMaxStrips = 128;
  /// Fewer samples cannot estimate a robust range or a correlation.
  static constexpr Index kMinSamples = 256;

  explicit SamplingPlan(const Dims& extent);

  const Index3& shape() const { return shape_; }

  /// A strip is a run of kStripLength pixels in row-major order. Strips are spread over the image.
  Index strip_count() const { return strips_.size(); }
  Index strip_start(Index strip) const { return kStripLength * strips_.sample_index(strip); }

  /// A regular grid of single pixels that includes the borders and corners of the image.
  const Index3& grid_shape() const { return grid_shape_; }
  Index grid_size() const { return count_elements(grid_shape_); }
  Vector<Index> list_grid_pixels() const;

  /// Whether a histogram of a sample is faster than that of all pixels of this `type`.
  bool has_histogram_sample(PixelType type) const;
  /// Returns one of `step` disjoint parts of the histogram sample.
  RunPattern get_histogram_sample(Index step, Index phase = 0) const;

 private:
  Index3 shape_{1, 1, 1};
  Index3 grid_shape_{};
  Strata strips_{0, 0};
};

/// Reads the samples that lie in one block of an image, and leaves the other entries unchanged.
class PixelSampler {
 public:
  /// A pixel's neighbors are limited to its tile of this size. Blocks consist of whole tiles.
  static constexpr Index kTile = 64;

  /// An empty `origin` means that `block` is the whole image. `block` must outlive the sampler.
  PixelSampler(const GraySource& block, const Dims& origin, const Dims& extent);

  const SamplingPlan& plan() const { return plan_; }
  void read_strips(KeySamples out) const;
  void read_grid(KeySamples out) const;
  /// Replaces `memory.fitted` by the histogram of one `part` of the histogram sample.
  void count_part(Index part, const Selection& selection, Workspace::Memory& memory) const;
  /// Calls `visit` for one pixel at a time, in any order.
  void search_tails(const Tails& tails, int threads,
                    FunctionRef<void(const TailPixel&)> visit) const;

 private:
  /// Converts the index of a pixel in the image to its index in the block, or -1 if it lies
  /// outside.
  Index to_block_index(Index pixel) const;
  Index to_image_index(Index pixel) const;
  void read(Index first, Index count, Key* keys, std::uint8_t* valid) const;
  /// Calls `visit(first, count)` for the runs of `pattern`, clipped to [first, end) of the block.
  template <class Visit>
  void for_each_run(const RunPattern& pattern, Index first, Index end, const Visit& visit) const;
  bool is_isolated(Index block_index, double level, double median) const;

  const GraySource& block_;
  Dims origin_;
  Dims extent_;
  SamplingPlan plan_;
  Box box_;  ///< The block as a stack of planes, along the same axes as `plan_`.
};

}  // namespace spectralcut
