#pragma once

#include "engines/select/coarse_cut.hpp"

namespace spectralcut::engines::select {

/// Sets the foreground pixels in `mask`, which covers the source image, and clears none. If `graph`
/// is downsampled, the boundary of `coarse` is cut again at full resolution.
void write_foreground(ArrayView<std::uint8_t> mask, const SuperpixelGraph& graph,
                      const Hints& hints, const ColorModel& colors, const CoarseMask& coarse,
                      int threads);

}  // namespace spectralcut::engines::select
