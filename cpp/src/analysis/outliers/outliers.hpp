// Outliers: hot and dead pixels, debris, no-data values and padding.
//
// One detector, made of impulses.hpp, extremes.hpp and padding.hpp, runs on two inputs: here on a
// sample of all channels, and in histogram_outliers.hpp on the histogram of one channel.
#pragma once

#include <limits>
#include <vector>

#include "core/memory_pool.hpp"
#include "image/box.hpp"
#include "image/gray_source.hpp"

namespace spectralcut {

/// An image, or a block of a larger one. The view must outlive it.
struct ImageBlock {
  const ImageView* image;
  Index3 origin;
  Index3 extent;
};

/// A value at or beyond either limit is an outlier.
struct ValidRange {
  double low = -std::numeric_limits<double>::infinity();
  double high = std::numeric_limits<double>::infinity();
};

/// These limits apply only to pixels that are isolated relative to the nearer end of `reference`.
struct ImpulseRange : ValidRange {
  ValidRange reference;
};

/// Each member has one entry per channel, or is empty if there is no outlier of its kind.
struct OutlierModel {
  Vector<ImpulseRange> impulses;
  Vector<ValidRange> extremes;  ///< Values that are far from all the others.
  Vector<double> padding;       ///< The constant value around the content.

  bool has_nodata() const { return !extremes.empty() || !padding.empty(); }
  OutlierModel keep_only_impulses() const { return {impulses, {}, {}}; }
  bool any() const { return has_nodata() || !impulses.empty(); }
};

/// Samples a regular grid of a few thousand pixels of an image with at most three axes.
OutlierModel detect_outliers(const ImageView& image);
/// The same for the `blocks` of an image, which must have the same channels.
OutlierModel detect_outliers(const std::vector<ImageBlock>& blocks);

/// The same on a coarser grid, without impulses.
OutlierModel detect_nodata(const GraySource& image);

/// Returns the bounding box of what the padding of `image` surrounds, or all of `image`. This also
/// removes rectangular padding whose value the content has too, which no OutlierModel describes.
Box find_content(const ImageView& image);

}  // namespace spectralcut
