// Grows markers, such as nuclei, into the cells around them.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "spectralcut/flatten.hpp"
#include "spectralcut/image_view.hpp"

namespace spectralcut {

struct GrowOptions {
  /// No pixel is added that is farther than this from every marker, in the units of `spacing`.
  std::optional<double> max_distance;
  std::optional<Polarity> polarity;  ///< Of the cells. Estimated from the image by default.
  std::vector<double> spacing;       ///< A pixel's length along each axis; empty means 1.
  int threads = 0;
};

/// Gives each pixel the label of its nearest marker, as scikit-image's expand_labels does.
/// `markers` has two or three axes, and positive integers below 2^31 are its labels. `labels` is
/// the caller's packed buffer of the same shape.
void grow_objects(const ImageView& markers, std::int32_t* labels, const GrowOptions& options = {});

/// Grows each marker through the foreground of the gray or RGB `image`, until it meets the
/// background, an invalid pixel or another cell. Returns the polarity of the foreground.
Polarity grow_objects(const ImageView& markers, const ImageView& image, std::int32_t* labels,
                      const GrowOptions& options = {});

}  // namespace spectralcut
