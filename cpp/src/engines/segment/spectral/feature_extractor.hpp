// How each kernel describes a block.
#pragma once

#include "engines/segment/spectral/tile.hpp"
#include "features/ridge_energy.hpp"

namespace spectralcut::engines::segment {

/// The base class describes a block by its position and appearance. Subclasses replace those by a
/// descriptor of the block's surroundings. Extractors are stateless.
class FeatureExtractor {
 public:
  virtual ~FeatureExtractor() = default;

  virtual std::size_t get_descriptor_size() const { return 0; }
  /// True if there is no descriptor, so that a single pixel can be compared with a class.
  bool is_pointwise() const { return get_descriptor_size() == 0; }
  /// True if a descriptor depends on the whole image, which must then be a single tile.
  virtual bool is_global() const { return false; }
  /// The distance in blocks that a block's features depend on, if it is not global.
  virtual Index get_radius(const Preprocessing& preprocessing) const {
    return preprocessing.edge_threshold > 0 ? 1 : 0;
  }
  virtual Index3 get_block_shape(const Preprocessing& preprocessing,
                                 const Index3& /*extent*/) const {
    return preprocessing.block_shape;
  }
  /// The floats per block that `extract` allocates.
  virtual Index count_scratch_channels(const Preprocessing& /*preprocessing*/) const { return 0; }
  /// Sets `tile.descriptors`.
  virtual void extract(Tile& /*tile*/, int /*threads*/) const {}
  /// True if `fit_codebook` must run before the descriptors are final.
  virtual bool has_codebook() const { return false; }
};

const FeatureExtractor& get_feature_extractor(Kernel kernel);

/// For the contour kernel: the geodesic distances to a few fixed landmarks.
const FeatureExtractor& get_geodesic_extractor();

/// For the chi2 kernel: histograms of codewords. Until the codebook is fitted, it extracts the
/// texture descriptors that the codebook is fitted to.
const FeatureExtractor& get_histogram_extractor();

inline constexpr Index kCodewordCount = 16;

inline int count_texture_features(const Preprocessing& preprocessing) {
  return kRidgeScaleCount * kDirectionCount[preprocessing.axis_count] +
         preprocessing.channel_count();
}

/// Runs k-means on the texture descriptors in `blocks.context`. `differences` between nearby
/// descriptors show what varies within one texture, which is therefore given less weight.
TextureCodebook fit_codebook(const BlockFeatures& blocks, const FloatMatrix& differences);

/// Replaces the texture descriptors of `tile` by histograms, each of which sums to one.
void encode_histograms(Tile& tile, int threads);

/// Adds to the codeword `counts` of each block, for a fit of version 0.1.0.
void count_legacy_codewords(const TiledPatch& patch, ArrayView<float> counts, int threads);

}  // namespace spectralcut::engines::segment
