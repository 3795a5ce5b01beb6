#pragma once

#include "analysis/illumination/background.hpp"
#include "analysis/illumination/block_means.hpp"
#include "analysis/outliers/outliers.hpp"

namespace spectralcut {

/// An image minus its background. Only the coarse background grid is stored, and each run is
/// flattened as it is read. The image must outlive it.
class FlattenedGray final : public GraySource {
 public:
  /// Fits the background.
  FlattenedGray(const GraySource& image, const FlattenOptions& options, int threads);

  Polarity polarity() const { return background_.polarity; }
  PixelType type() const override;
  const Dims& shape() const override { return image_.shape(); }
  std::optional<Flattening> flattening() const override {
    return Flattening{polarity(), image_.type()};
  }
  Run read(Index first, Index count, Buffers& buffers) const override;
  /// Stores the flattened pixels if they are few, for a caller that reads them several times.
  void cache_if_small(int threads);

  /// The relative illumination is (background - darkness) * scale, with a mean of 1.
  struct Illumination {
    double darkness = 0;
    double scale = 0;  ///< Zero disables the contrast correction.
  };

 private:
  template <class Real>
  void interpolate(Index first, Index count, Real* out) const;

  const GraySource& image_;
  BlockLayout layout_;
  OutlierModel nodata_;
  Background background_{};
  double nodata_offset_ = 0;  ///< The median of the background.
  Illumination illumination_;
  Array<std::uint8_t> cache_;  ///< The levels of all pixels, and then their validity.
};

/// Swaps the two axes of the planes of `image` and `labels`, which may be null, if the rows are so
/// short that their overhead would dominate. If the planes are tiny, the longest axis becomes the
/// last. Every image must pass here before it is flattened.
void transpose_narrow_planes(ImageView& image, LabelView* labels);

}  // namespace spectralcut
