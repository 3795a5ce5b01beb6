// Detection of diffraction-limited spots and foci.
#pragma once

#include <optional>
#include <vector>

#include "spectralcut/objects.hpp"
#include "spectralcut/table.hpp"

namespace spectralcut {

struct SpotOptions {
  /// The lateral standard deviation of a spot, in the units of `spacing`. By default, spots of
  /// about 0.6 to 5 pixels are found.
  std::optional<double> sigma;
  /// The minimum filter response, in standard deviations of its local noise. The default grows with
  /// the pixel count, so that an image of noise has no spot at any size.
  std::optional<double> min_snr;
  std::vector<double> spacing;  ///< A pixel's length along each axis; empty means 1.
  int threads = 0;

  /// Throws if a value is invalid for every image.
  void validate() const;
};

/// Spots in the row-major order of their pixels.
struct Spots {
  /// The coordinates of each spot in turn, in pixels and in the order of the axes.
  std::vector<double> points;
  /// The columns "label" (from 1), "centroid-0" and so on, "amplitude", "background", "snr" and
  /// "sigma". Lengths are in the units of `spacing`.
  Table table;
};

/// Finds the bright spots of a gray or RGB image with two or three axes, as maxima of the Laplacian
/// of Gaussian. The result is the same for a view and for windows, at any thread count.
Spots find_spots(const ImageWindows& image, const SpotOptions& options = {});

}  // namespace spectralcut
