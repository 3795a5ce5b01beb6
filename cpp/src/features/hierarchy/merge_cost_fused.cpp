#include "features/hierarchy/merge_cost.hpp"

#include <cmath>

#include "core/pairwise_sum.hpp"
#include "core/vector_math.hpp"

namespace spectralcut {
namespace {

// The affinity decays exponentially at these rates with contrast, color and texture distance.
constexpr float kAffinityContrast = 1.5F;
constexpr float kAffinityColor = 10.0F;
constexpr float kAffinityTexture = 6.0F;
// Without a lower limit, a few tiny, nearly disconnected regions would take all the eigenvectors.
constexpr float kMinAffinity = 1e-4F;

// The merge cost is the log odds that annotators draw the boundary, scaled so that log(size) has
// weight 1. The weights started from a logistic regression on 100 photographs; see
// docs/evaluation.md.
constexpr float kColorWeight = 6.1F;
constexpr float kTextureWeight = 3.7F;
constexpr float kContrastWeight = 1.4F;
// A given contrast is less significant between regions that contain many edges as strong.
constexpr float kClutterWeight = -0.6F;
constexpr float kSpectralWeight = 0.5F;
// The mean affinity is dominated by the weakest segment of a boundary, so it detects gaps.
constexpr float kLeakWeight = -0.33F;
// A region that its neighbor mostly encloses usually belongs to that neighbor.
constexpr float kEnclosureWeight = -2.7F;
// A strip of about this width, in working-image pixels, is usually a blurred edge.
constexpr float kSliverWidth = 3.0F;
// A strip that covers this fraction of the image, such as a stripe of an icon, is a region.
constexpr float kSliverArea = 0.05F;
constexpr float kSliverWeight = -6.0F;
// Two regions that both lie along the image border are usually one background.
constexpr float kImageBorderWeight = -2.7F;
// A color difference that is a uniform step in lightness is often caused by shading.
constexpr float kShadingWeight = -0.4F;
// Puts the cut that agrees best with the annotators at scale 1.
constexpr float kOffset = -4.65F;

// An island is a region that one neighbor encloses. If its contrast exceeds this multiple of the
// neighbor's clutter, it is an object on a uniform background, and is a region at any size.
constexpr float kIslandContrast = 3.0F;
constexpr float kIslandEnclosure = 0.9F;
// A smaller neighbor may be the flat part of a texture, whose elements are not objects.
constexpr float kMinBackgroundArea = 0.4F;
// Just above the default scale, so that coarser cuts still prefer large regions.
constexpr float kIslandCost = 0.05F;

// These are added before logarithms are taken, since smaller values carry no information.
constexpr float kMinContrast = 0.3F;
constexpr float kMinSpectralDistance = 0.02F;
constexpr float kMinShading = 0.1F;
constexpr float kMinVariance = 4.0F;
// Beyond this ratio of squared step to variance, a larger step is no more likely to be shading.
constexpr float kMaxShading = 4.0F;
// Histogram distances are halved at these pixel counts. Smaller regions differ through sampling
// noise, or because the support of the texture filters exceeds them.
constexpr float kColorPixels = 20.0F;
constexpr float kTexturePixels = 100.0F;
// The clutter of a smooth surface. It is the prior for a superpixel, which has no inner boundary.
constexpr float kDefaultClutter = 2.7F;

template <std::size_t Size>
SPECTRALCUT_KERNEL void compute_histogram_roots(const std::array<std::int32_t, Size>& histogram,
                                                std::array<float, Size>& roots) {
  std::int32_t total = 0;
  for (const std::int32_t count : histogram) total += count;
  const float scale = 1 / static_cast<float>(total);
  for (std::size_t i = 0; i < Size; ++i) {
    roots[i] = std::sqrt(static_cast<float>(histogram[i]) * scale);
  }
}

/// Returns one minus the Bhattacharyya coefficient: 0 for equal histograms, 1 for disjoint ones.
template <std::size_t Size>
SPECTRALCUT_KERNEL float compare_histograms(const std::array<float, Size>& a,
                                            const std::array<float, Size>& b) {
  constexpr std::size_t kLanes = 8;
  static_assert(Size % kLanes == 0);
  std::array<float, kLanes> sums{};
  for (std::size_t first = 0; first < Size; first += kLanes) {
    SPECTRALCUT_LANES(kLanes)
    for (std::size_t i = 0; i < kLanes; ++i) sums[i] += a[first + i] * b[first + i];
  }
  return simd_max(1 - sum_pairwise<kLanes>(sums.data()), 0.0F);
}

float compute_thinness(const RegionStats& region) {
  const float width = 2 * region.pixel_count / simd_max(region.boundary_length, 1.0F);
  const float area = region.area_fraction / kSliverArea;
  return 1 / (1 + width * width / (kSliverWidth * kSliverWidth) + area * area);
}

/// The size factor of Ward's criterion, which lies between min(a, b) / 2 and min(a, b).
SPECTRALCUT_KERNEL float combine_sizes(float a, float b) { return a * b / (a + b); }

SPECTRALCUT_KERNEL float compare_colors(const RegionDescriptor& a, const RegionDescriptor& b) {
  const float size = combine_sizes(a.pixel_count, b.pixel_count);
  return compare_histograms(a.color_roots, b.color_roots) * size / (size + kColorPixels);
}

SPECTRALCUT_KERNEL float compare_textures(const RegionDescriptor& a, const RegionDescriptor& b) {
  const float size = combine_sizes(a.pixel_count, b.pixel_count);
  return compare_histograms(a.texture_roots, b.texture_roots) * size / (size + kTexturePixels);
}

SPECTRALCUT_KERNEL float sum_cost_terms(const RegionDescriptor& a, const RegionDescriptor& b,
                                        const BoundaryStats& boundary) {
  const float step = a.mean_lightness - b.mean_lightness;
  const float shading = step * step / (kMinVariance + a.lightness_variance + b.lightness_variance);
  // The logarithms of these terms are taken as one vector.
  constexpr std::size_t kTerms = 8;
  static constexpr std::array<float, kTerms> kWeights{
      1, kContrastWeight, kClutterWeight, kSpectralWeight, kLeakWeight, kShadingWeight};
  std::array<float, kTerms> terms{
      combine_sizes(a.area_fraction, b.area_fraction),
      kMinContrast + boundary.contrast / boundary.length,
      2 * kMinContrast + a.clutter + b.clutter,
      kMinSpectralDistance + boundary.spectral_distance / boundary.length,
      boundary.conductance / boundary.length,
      kMinShading + simd_min(shading, kMaxShading),
      1,
      1};
  SPECTRALCUT_LANES(kTerms)
  for (std::size_t i = 0; i < kTerms; ++i) terms[i] = kWeights[i] * fast_log(terms[i]);
  return kOffset + sum_pairwise<kTerms>(terms.data()) +
         kColorWeight * std::sqrt(compare_colors(a, b)) +
         kTextureWeight * std::sqrt(compare_textures(a, b)) +
         kEnclosureWeight * boundary.length / simd_min(a.perimeter, b.perimeter) +
         kSliverWeight * simd_max(a.thinness, b.thinness) +
         kImageBorderWeight * simd_min(a.image_border_fraction, b.image_border_fraction);
}

}  // namespace

RegionDescriptor::RegionDescriptor(const RegionStats& region)
    : area_fraction(region.area_fraction),
      pixel_count(region.pixel_count),
      perimeter(simd_max(region.boundary_length + region.image_border_length, 1.0F)),
      thinness(compute_thinness(region)),
      image_border_fraction(region.image_border_length / perimeter),
      clutter((region.inner_contrast + kDefaultClutter) / (region.inner_length + 1)),
      mean_lightness(region.lightness_sum / pixel_count),
      lightness_variance(simd_max(
          region.squared_lightness_sum / pixel_count - mean_lightness * mean_lightness, 0.0F)) {
  dispatch<compute_histogram_roots<kColorCodewords>>(region.color_histogram, color_roots);
  dispatch<compute_histogram_roots<kTextureCodewords>>(region.texture_histogram, texture_roots);
}

float compute_affinity(const RegionDescriptor& a, const RegionDescriptor& b,
                       const BoundaryStats& boundary, float mean_contrast) {
  return kMinAffinity + fast_exp(-kAffinityContrast * boundary.contrast / boundary.length /
                                     simd_max(mean_contrast, kMinContrast) -
                                 kAffinityColor * compare_colors(a, b) -
                                 kAffinityTexture * compare_textures(a, b));
}

float compute_merge_cost(const RegionDescriptor& a, const RegionDescriptor& b,
                         const BoundaryStats& boundary) {
  const float cost = dispatch<sum_cost_terms>(a, b, boundary);
  const RegionDescriptor &inner = a.perimeter < b.perimeter ? a : b, &outer = &inner == &a ? b : a;
  const bool is_distinct_island =
      outer.area_fraction > kMinBackgroundArea &&
      boundary.length > kIslandEnclosure * inner.perimeter &&
      boundary.contrast > kIslandContrast * (kMinContrast + outer.clutter) * boundary.length;
  return is_distinct_island ? simd_max(cost, kIslandCost) : cost;
}

}  // namespace spectralcut
