// Grayscale morphology with a box of 2 `radius` + 1 pixels along each axis, in time logarithmic in
// `radius`. The border is replicated outwards, so openings and closings preserve a linear gradient
// and an area that extends beyond the image. NaN pixels are ignored and stay NaN. The halo is
// `radius` for each step.
#pragma once

#include <cmath>
#include <initializer_list>
#include <limits>

#include "filters/sliding_extreme.hpp"
#include "image/tiles.hpp"

namespace spectralcut {

enum class MorphologyStep { erosion, dilation };

/// Applies `steps` in order. `output` has a box within that of `input`, and may be the same array.
/// `padded` is scratch memory, which a caller may reuse.
template <class Source, class T>
void apply_morphology(const ArrayView<Source>& input, const Index3& radius,
                      std::initializer_list<MorphologyStep> steps, const ArrayView<T>& output,
                      Array<T>& padded) {
  const auto step_count = static_cast<Index>(steps.size());
  const Index3 halo{input.depth() > 1 ? step_count * radius[0] : 0, step_count * radius[1],
                    step_count * radius[2]};
  padded.resize(output.box().expanded(halo));
  copy_with_border(input, padded);
  if constexpr (std::is_floating_point_v<T>) {
    constexpr T kInfinity = std::numeric_limits<T>::infinity();
    const T identity = *steps.begin() == MorphologyStep::erosion ? kInfinity : -kInfinity;
    for (T& value : padded) value = std::isnan(value) ? identity : value;
  }
  const Index3 strides = compute_strides(padded.shape());
  for (const MorphologyStep step : steps) {
    for (const int axis : {2, 1, 0}) {
      const Index window = 2 * halo[axis] / step_count + 1;
      step == MorphologyStep::dilation ? dispatch<apply_sliding_extreme<true, T>>(
                                             padded.data(), padded.size(), window, strides[axis])
                                       : dispatch<apply_sliding_extreme<false, T>>(
                                             padded.data(), padded.size(), window, strides[axis]);
    }
  }
  // Each window starts at its output pixel, so the result has moved to the corner of `padded`.
  const ArrayView<const T> result(padded.data(), {output.box().first, padded.shape()});
  for_each_row(output.box(), [&, width = output.width()](const Index3& position) {
    const T* original = input.at(position);
    const T* filtered = result.at(position);
    T* row = output.at(position);
    if constexpr (std::is_floating_point_v<T>) {
      for (Index x = 0; x < width; ++x)
        row[x] = std::isnan(original[x]) ? original[x] : filtered[x];
    } else {
      std::copy_n(filtered, width, row);
    }
  });
}

/// The same for the whole of `input`.
template <class T>
auto apply_morphology(const ArrayView<T>& input, const Index3& radius,
                      std::initializer_list<MorphologyStep> steps) {
  Array<std::remove_const_t<T>> output(input.box());
  Array<std::remove_const_t<T>> padded;
  apply_morphology(input, radius, steps, output, padded);
  return output;
}

/// The maximum within `radius`.
template <class T>
auto compute_dilation(const ArrayView<T>& input, const Index3& radius) {
  return apply_morphology(input, radius, {MorphologyStep::dilation});
}

/// The minimum within `radius`.
template <class T>
auto compute_erosion(const ArrayView<T>& input, const Index3& radius) {
  return apply_morphology(input, radius, {MorphologyStep::erosion});
}

/// Removes the dark structures that the box does not fit into.
template <class T>
auto compute_closing(const ArrayView<T>& input, const Index3& radius) {
  return apply_morphology(input, radius, {MorphologyStep::dilation, MorphologyStep::erosion});
}

/// Removes the bright structures that the box does not fit into.
template <class T>
auto compute_opening(const ArrayView<T>& input, const Index3& radius) {
  return apply_morphology(input, radius, {MorphologyStep::erosion, MorphologyStep::dilation});
}

/// Reduces `radius` to at most half of `shape`, which bounds the memory for the padding.
inline Index3 limit_radius(Index3 radius, const Index3& shape) {
  for (int axis = 0; axis < 3; ++axis) radius[axis] = std::min(radius[axis], shape[axis] / 2);
  return radius;
}

}  // namespace spectralcut
