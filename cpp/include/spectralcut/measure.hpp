// The size, position, shape and intensity of each label.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "spectralcut/slabs.hpp"
#include "spectralcut/table.hpp"

namespace spectralcut {

struct MeasureOptions {
  std::vector<double> spacing;  ///< A pixel's length along each axis; empty means 1.
  /// The label that is not measured. For the classes of `threshold` and `segment`, kInvalid.
  std::int64_t background = 0;
  int threads = 0;
  /// Further columns: "area_convex", "solidity", "feret_diameter_max", "feret_diameter_min",
  /// "euler_number", "circularity", "surface_area" (3-D) and "intensity_median".
  std::vector<std::string> properties{};
  /// Adds the column "parent": the label in this image with the largest overlap, or else
  /// `parent_background`.
  std::optional<Slabs> parents{};
  std::int64_t parent_background = 0;  ///< As `background`, for `parents`.
};

/// Returns a row for each label of an integer image or volume, in ascending order, with the names
/// and values of scikit-image's regionprops_table. Negative labels and invalid pixels are
/// background. Memory is proportional to the length of the labels' borders, and independent of
/// their values.
Table measure(const Slabs& labels, const MeasureOptions& options = {});

/// Adds the mean, minimum, maximum, standard deviation and sum of each channel's valid pixels.
Table measure(const Slabs& labels, const Slabs& image, const MeasureOptions& options = {});
/// The channels of all `images`, which may differ in type, are numbered consecutively.
Table measure(const Slabs& labels, const std::vector<Slabs>& images,
              const MeasureOptions& options = {});

}  // namespace spectralcut
