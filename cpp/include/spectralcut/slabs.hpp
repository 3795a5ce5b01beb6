#pragma once

#include <functional>
#include <utility>

#include "spectralcut/image_view.hpp"

namespace spectralcut {

/// An image that need not be in memory at once: it is read in order along its first axis, in slabs
/// of whole rows or, for a volume, whole planes.
struct Slabs {
  /// Returns a slab of any thickness that starts at `first`, valid until the next call.
  using Reader = std::function<ImageView(Index first)>;

  Dims shape;
  Reader read;

  Slabs(const Dims& extents, Reader reader) : shape(extents), read(std::move(reader)) {}
  /// An image in memory is one slab.
  Slabs(const ImageView& image) : shape(image.shape), read([image](Index) { return image; }) {}

  /// Calls `visit(slab, first)` for each slab. Throws if one does not fit the shape.
  void for_each(const std::function<void(const ImageView&, Index)>& visit) const;
};

}  // namespace spectralcut
