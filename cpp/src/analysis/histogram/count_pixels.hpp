#pragma once

#include "analysis/histogram/workspace.hpp"
#include "image/gray_source.hpp"
#include "spectralcut/histogram.hpp"

namespace spectralcut {

/// Adds the valid pixels of `source` to `histogram`, without outlier detection.
void count_pixels(Histogram& histogram, const GraySource& source, const Selection& selection,
                  Workspace::Memory& memory, int threads);

}  // namespace spectralcut
