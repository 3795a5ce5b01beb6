// The steps that work on pixels, for detail that blocks are too coarse for.
#pragma once

#include <limits>

#include "engines/segment/spectral/block_sample.hpp"
#include "engines/segment/spectral/classes.hpp"

namespace spectralcut::engines::segment {

/// Added to class variances, in squared appearance units, since a noiseless image has none.
inline constexpr float kMinClassVariance = 1e-4F;

/// Labels `pixels` from `block_labels`. With refinement, a pixel chooses among the classes of its
/// block and the adjacent ones, by proximity and appearance. Borders then follow sharp edges
/// exactly, and are smooth where there is no edge.
Array<std::uint8_t> upsample_labels(const TiledPatch& patch, const ClassModel& classes,
                                    ArrayView<const std::uint8_t> block_labels, const Box& pixels,
                                    int threads);

/// Relabels each pixel of `core` that has high contrast to its class and is nearer to another, if
/// that other class has no cluster or `to_any_class` is set. A class without a cluster also gets
/// the pixels of lower contrast within its areas. It has a radius of two pixels.
void reassign_high_contrast_pixels(const PatchReader& patch, const ClassModel& classes,
                                   bool to_any_class, const Box& core,
                                   ArrayView<std::uint8_t> labels, int threads);

/// Lowers the variance of each active class to that of the columns of `appearance` that it
/// explains. A few blocks on a blurred edge would otherwise make it explain every value between two
/// classes.
void trim_variances(ClassModel& classes, const IndexList& active_classes,
                    const FloatMatrix& appearance, const Preprocessing& preprocessing);

/// Pixels of similar appearance that have high contrast to every class.
struct UnexplainedCluster {
  std::vector<float> mean;
  float variance = 0.0F;
  float contrast = 0.0F;    ///< The squared distance from the nearest class.
  double size = 0.0;        ///< The number of pixels that belong to a line or an area.
  double total_size = 0.0;  ///< Includes isolated pixels and those on blurred edges.
};

using PatchList = std::vector<const TiledPatch*>;

/// Only `active_classes` can explain a pixel. The result descends by `size` times `contrast`.
std::vector<UnexplainedCluster> find_unexplained_clusters(const PatchList& patches,
                                                          const ClassModel& classes,
                                                          const IndexList& active_classes,
                                                          int threads);

/// Returns the number of `classes`, counting as one those that are similar and mixed at random in
/// space, as the parts of noise are. `classes` was fitted on `sample`.
std::size_t count_coherent_classes(ClassModel classes, const BlockSample& sample);

/// Which classes of the cut an unexplained cluster may replace.
struct ReplacementLimits {
  /// A pixel's weight when a cluster competes with a small class. It is zero for no-data.
  double pixel_weight = 0.0;
  /// Two halves of one phase are not merged if their squared distance reaches this.
  double max_separation = std::numeric_limits<double>::infinity();
};

/// Gives redundant classes, and any that are missing from `class_count`, to unexplained clusters.
/// `classes` was fitted on `sample`. Returns the number of distinct phases that it found.
std::size_t add_rare_classes(ClassModel& classes, std::size_t class_count,
                             const BlockSample& sample, const PatchList& patches,
                             const ReplacementLimits& limits, int threads);

}  // namespace spectralcut::engines::segment
