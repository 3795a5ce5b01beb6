// Detection in an image of any size, tile by tile. The tiles depend on the image alone, so the
// result is the same wherever they are searched.
#pragma once

#include "engines/objects/detection/detect.hpp"

namespace spectralcut::engines::objects {

/// Returns the objects in descending score. One that lies across tiles may be listed twice.
Detections detect_in_tiles(const ImageWindows& image, DetectionOptions options, int threads);

}  // namespace spectralcut::engines::objects
