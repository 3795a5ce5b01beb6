// The filter responses of one tile of a pyramid level, as terms that add up over any region.
#pragma once

#include "engines/objects/detection/statistics.hpp"

namespace spectralcut::engines::objects {

/// The smoothing before any threshold, in pixels of the level. A change needs a refit of the model.
inline constexpr double kFineSigma = 0.8;

/// Quantities that are summed over the faces of a region's boundary.
enum BoundaryTerm {
  kFaceCount,
  kEdgeGradient,
  kEdgeGradientSquared,
  kEdgeIntensity,
  kEdgeIntensitySquared,
  kEdgeMinimum,  ///< The lowest intensity nearby.
  kEdgeMaximum,
  kEdgeRidge,  ///< The intensity less its local mean.
  kBoundaryTermCount
};

/// Quantities that are summed over a region's pixels.
enum InteriorTerm {
  kIntensity = kBoundaryTermCount,
  kIntensitySquared,
  kGradient,
  kRoughness,   ///< What smoothing has removed.
  kFlux,        ///< The negative Laplacian, whose sum is the drop across the boundary.
  kCoarseFlux,  ///< The same for the local mean.
  kWideMean,
  kBorderFaceCount,  ///< Faces towards invalid pixels and the outside of the image.
  kTermCount
};

struct alignas(32) BoundaryTerms {
  float values[kBoundaryTermCount];
};

/// A face adds its mean `BoundaryTerms` to its brighter pixel and subtracts them from the other. In
/// the sum over a connected component above a threshold, all faces but those of its boundary
/// cancel.
struct alignas(64) PixelTerms {
  float values[kTermCount];
};

/// A pixel's coordinates within its tile.
struct PixelPosition {
  float z;
  float y;
  float x;
};

/// The arrays of pixels have the tile's box plus a border of one invalid pixel, and so share their
/// indices. Only the active pixels can belong to a candidate, and all later steps visit only those.
struct Tile {
  /// Returns false if no pixel is active. A seed is a pixel that exceeds the local minimum by
  /// `min_contrast`, and is not `is_settled`, which is empty or contains `box`. A pixel near a seed
  /// is active unless it is background.
  bool compute(const Pyramid& pyramid, int level_index, const Box& box,
               const Projection& projection, const LevelStatistics& level_statistics,
               float required_contrast, ArrayView<const std::uint8_t> is_settled);

  /// Returns the coordinates in the level of the active pixel at `index`.
  Index3 get_position(std::int32_t index) const {
    const Index3& origin = fine.box().first;
    const auto [z, y, x] = positions[index];
    return {origin[0] + static_cast<Index>(z), origin[1] + static_cast<Index>(y),
            origin[2] + static_cast<Index>(x)};
  }

  const PyramidLevel* level = nullptr;
  int axis_count = 2;
  LevelStatistics statistics;
  /// No object spans a smaller range of intensities. It is at least `required_contrast`.
  float min_contrast = 0;

  Array<float> fine;           ///< Slightly smoothed, and NaN where invalid.
  Array<float> intensity;      ///< `fine` less the level's median, and NaN where inactive.
  Array<float> blob_response;  ///< A difference of Gaussians, and NaN where inactive.
  Array<float> floor;          ///< The minimum of `fine` within about an object's diameter.
  Array<BoundaryTerms> boundary_terms;  ///< Defined for the active pixels and their neighbors.

  // These lists have an element for each active pixel.
  Array<std::int32_t> pixels;  ///< Their indices, ascending.
  Array<PixelPosition> positions;
  Array<PixelTerms> terms;

 private:
  bool find_seeds(const Box& box, ArrayView<const std::uint8_t> is_settled);
  void list_active_pixels();

  Array<float> raw_;
  Array<float> filtered_;
  Array<float> scratch_;
  Array<std::uint8_t> is_active_;
  Array<std::uint8_t> byte_scratch_;
};

/// The index offsets of the neighbors across faces. A 2-D array uses the first four.
inline std::array<Index, 6> get_neighbor_offsets(const Index3& shape) {
  return {-1, 1, -shape[2], shape[2], -shape[1] * shape[2], shape[1] * shape[2]};
}

}  // namespace spectralcut::engines::objects
