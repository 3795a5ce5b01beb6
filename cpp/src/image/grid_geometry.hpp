#pragma once

#include "image/box.hpp"

namespace spectralcut {

/// A length for each axis, in the order of `Index3`: usually the size of a pixel.
using Spacing = std::array<double, 3>;

/// Converts a physical `length` to pixels along each axis.
inline Spacing convert_to_pixels(double length, const Spacing& spacing) {
  return {length / spacing[0], length / spacing[1], length / spacing[2]};
}

/// The shape and the pixel size of an image (`axis_count` is 2) or a volume (3).
struct GridGeometry {
  Index3 shape;
  Spacing spacing;
  int axis_count;

  /// The area of a pixel, or the volume of a voxel.
  double pixel_size() const { return spacing[2] * spacing[1] * (axis_count == 3 ? spacing[0] : 1); }

  /// The number of pixels in a disc, or of voxels in a ball, of this physical `radius`.
  double count_pixels_in_ball(double radius) const {
    constexpr double kPi = 3.141592653589793;
    return kPi * radius * radius * (axis_count == 3 ? radius * 4 / 3 : 1) / pixel_size();
  }

  bool touches_border(const Box& box) const {
    for (int axis = 3 - axis_count; axis < 3; ++axis) {
      if (box.first[axis] == 0 || box.end(axis) == shape[axis]) return true;
    }
    return false;
  }
};

}  // namespace spectralcut
