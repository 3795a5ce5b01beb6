// Windows depend on an image's shape alone, so one in memory and one on disk are read alike.
#pragma once

#include "core/memory_pool.hpp"
#include "image/box.hpp"
#include "spectralcut/objects.hpp"

namespace spectralcut::engines::objects {

/// Throws unless objects can be found in an image of this shape.
void check_shape(const Dims& shape);

/// Throws if the reader gives another shape.
ImageView read_window(const ImageWindows& image, const Box& box);

/// Whole rows of an image, or whole planes of a volume, of about 32 million pixels.
Vector<Box> list_slabs(const Dims& shape);

inline bool is_strip(Index length, Index width) { return length >= 6 * width; }

inline Index get_rows_per_task(Index width) { return divide_up(Index{1} << 16, width); }

}  // namespace spectralcut::engines::objects
