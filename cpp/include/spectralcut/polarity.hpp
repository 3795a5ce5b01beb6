#pragma once

#include "spectralcut/image_view.hpp"

namespace spectralcut {

/// Whether the objects are darker or brighter than their background.
enum class Polarity { dark, bright };

/// Describes how gray levels were flattened, which is part of their units.
struct Flattening {
  Polarity polarity;
  PixelType source;  ///< The pixel type before flattening.
};

}  // namespace spectralcut
