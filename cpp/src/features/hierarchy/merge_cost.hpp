// The dissimilarity of two adjacent regions, which determines the whole hierarchy.
#pragma once

#include <array>

#include "features/hierarchy/region_graph.hpp"

namespace spectralcut {

/// The features of a region that are computed once and used for all its boundaries.
struct RegionDescriptor {
  explicit RegionDescriptor(const RegionStats& region);

  float area_fraction;
  float pixel_count;
  float perimeter;
  float thinness;               ///< From 1 for a line to 0 for a wide region.
  float image_border_fraction;  ///< Relative to `perimeter`.
  float clutter;                ///< The mean contrast of the boundaries that merging has removed.
  float mean_lightness;
  float lightness_variance;
  /// Square roots of the normalized histograms: their dot product is the Bhattacharyya coefficient.
  std::array<float, kColorCodewords> color_roots{};
  std::array<float, kTextureCodewords> texture_roots{};
};

/// Returns the conductance between `a` and `b` per unit length of `boundary`. `mean_contrast` is
/// the contrast per unit length over all boundaries.
float compute_affinity(const RegionDescriptor& a, const RegionDescriptor& b,
                       const BoundaryStats& boundary, float mean_contrast);

/// Returns the logarithm of the scale above which `a` and `b` are one region.
float compute_merge_cost(const RegionDescriptor& a, const RegionDescriptor& b,
                         const BoundaryStats& boundary);

}  // namespace spectralcut
