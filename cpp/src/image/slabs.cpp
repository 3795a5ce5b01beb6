#include "spectralcut/slabs.hpp"

#include <algorithm>

#include "core/errors.hpp"

namespace spectralcut {

void Slabs::for_each(const std::function<void(const ImageView&, Index)>& visit) const {
  if (shape.empty() || shape.product() == 0) return;
  for (Index first = 0; first < shape[0];) {
    const ImageView slab = read(first);
    if (slab.shape.size() != shape.size() || slab.shape[0] < 1 ||
        slab.shape[0] > shape[0] - first ||
        !std::equal(shape.begin() + 1, shape.end(), slab.shape.begin() + 1)) {
      fail("the slab at ", first, " must hold whole rows or planes of the image, and end in it");
    }
    visit(slab, first);
    first += slab.shape[0];
  }
}

}  // namespace spectralcut
