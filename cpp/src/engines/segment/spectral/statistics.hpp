// The image statistics from which a spectral fit chooses its preprocessing.
#pragma once

#include "analysis/outliers/inlier_views.hpp"
#include "engines/segment/preprocessing.hpp"

namespace spectralcut::engines::segment {

std::vector<ImageBlock> as_image_blocks(const std::vector<Patch>& patches);

/// The patches of a fit, with and without their outliers.
struct InlierPatches {
  /// `patches` must be validated, and must outlive it. Throws if no pixel is valid.
  InlierPatches(const std::vector<Patch>& patches, const OutlierModel& outliers, int threads);

  const std::vector<Patch>& originals;
  InlierViews views;
  std::vector<Patch> copies;         ///< `originals`, with the images of `views`, if they differ.
  const std::vector<Patch>& masked;  ///< `copies`, or else `originals`.
  bool has_nodata;                   ///< More than impulses is masked.
  Index valid_count = 0;
};

struct ImageStatistics {
  /// No more classes than this are distinguishable.
  std::size_t max_class_count = kMaxClasses;
  /// The image's distinct values, one column each, if they do not outnumber the requested classes.
  /// Such an image is synthetic or a label map: it has no noise, and each value is a class.
  std::optional<FloatMatrix> palette;
};

/// Also completes `preprocessing`, which comes from `create_preprocessing`. If `is_automatic`,
/// `class_count` is only an upper limit.
ImageStatistics analyze_patches(const InlierPatches& patches, std::size_t class_count,
                                bool is_automatic, Preprocessing& preprocessing);

}  // namespace spectralcut::engines::segment
