#pragma once

#include <cstdint>

namespace spectralcut {

/// The signed type of every pixel count, coordinate and stride.
using Index = std::int64_t;

}  // namespace spectralcut
