#pragma once

#include "engines/select/superpixel_graph.hpp"

namespace spectralcut::engines::select {

/// Returns the seeds of `inside` that lie on an object too small to get its own superpixel in a
/// downsampled `graph`. They are grouped by superpixel, and each group is in raster order.
std::vector<std::vector<Point>> find_small_targets(const SuperpixelGraph& graph,
                                                   const std::vector<Point>& inside);

}  // namespace spectralcut::engines::select
