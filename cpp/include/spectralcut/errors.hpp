#pragma once

#include <stdexcept>

namespace spectralcut {

/// Thrown for an image whose pixels are all masked, ignored, transparent, NaN or infinite.
class NoValidPixelsError : public std::invalid_argument {
 public:
  using std::invalid_argument::invalid_argument;
};

}  // namespace spectralcut
