// The region adjacency graph with its statistics. Every statistic is a sum over pixels, so merging
// adds them. Lengths are in pixels of the working image.
#pragma once

#include <array>
#include <cstdint>
#include <vector>

#include "features/hierarchy/oversegmentation.hpp"

namespace spectralcut {

/// The boundary between regions `a` and `b`. The last three members are integrals over `length`.
struct BoundaryStats {
  std::int32_t a = 0;
  std::int32_t b = 0;
  float length = 0;
  float contrast = 0;           ///< The color gradient across it, as an RMS per superpixel pair.
  float conductance = 0;        ///< The edge weight in the graph Laplacian.
  float spectral_distance = 0;  ///< The distance between `a` and `b` in the spectral embedding.

  void merge(const BoundaryStats& other);
};

struct RegionStats {
  float area_fraction = 0;        ///< Relative to all valid pixels.
  float image_border_length = 0;  ///< The part of the perimeter on the image border.
  float boundary_length = 0;      ///< The part of the perimeter next to other regions.
  float inner_length = 0;         ///< The length of the boundaries that merging has removed.
  float inner_contrast = 0;       ///< The contrast of those boundaries.

  float pixel_count = 0;  ///< In the working image, over which the next two members are summed.
  float lightness_sum = 0;
  float squared_lightness_sum = 0;

  /// The pixel count of each codeword, at the resolution of the superpixels.
  std::array<std::int32_t, kColorCodewords> color_histogram{};
  std::array<std::int32_t, kTextureCodewords> texture_histogram{};

  /// Adds the region `other`, which lies across `boundary`.
  void merge(const RegionStats& other, const BoundaryStats& boundary);
};

/// Omits superpixels without a neighbor, so that a mask with many isolated pixels costs little.
struct RegionGraph {
  std::vector<std::int32_t> superpixels;  ///< The superpixel that represents each region.
  std::vector<RegionStats> regions;
  std::vector<BoundaryStats> boundaries;
};

RegionGraph build_region_graph(const WorkingImage& image, const Oversegmentation& oversegmentation,
                               int threads);

}  // namespace spectralcut
