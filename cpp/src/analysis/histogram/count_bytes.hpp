#pragma once

#include "analysis/histogram/count_kernels.hpp"
#include "analysis/histogram/run_loop.hpp"

namespace spectralcut {

/// Counts the valid pixels with each of the 256 bit patterns. The result is in `loop.scratch`.
Counter* count_byte_patterns(const RunLoop& loop);

}  // namespace spectralcut
