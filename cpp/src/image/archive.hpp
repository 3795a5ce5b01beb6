// Serialization of the types that describe images; see core/archive.hpp.
#pragma once

#include "core/archive.hpp"
#include "spectralcut/image_view.hpp"

namespace spectralcut {

template <class Io>
void visit_fields(Io& io, PixelType& x) {
  io(BoundedEnum{x, PixelType::float64});
}

template <class Io>
void visit_fields(Io& io, Selection& x) {
  ArrayLayout& array = x.array;
  io(x.channel, x.ignore, array.axes, array.channel_axis, array.length, array.rgb, array.alpha);
  archive::expect(array.axes >= 0 && array.channel_axis <= 0 && array.channel_axis >= -array.axes,
                  "the channel axis");
}

}  // namespace spectralcut
