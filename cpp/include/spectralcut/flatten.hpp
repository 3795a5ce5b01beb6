#pragma once

#include <optional>
#include <string_view>

#include "spectralcut/image_view.hpp"
#include "spectralcut/polarity.hpp"

namespace spectralcut {

/// The names are "dark" and "bright".
Polarity polarity_named(std::string_view name);
std::string_view name_of(Polarity polarity);

struct FlattenOptions {
  std::optional<Polarity> polarity;  ///< Estimated from the image if it is not set.
};

/// float32, or float64 for the types whose levels a float32 would round.
PixelType flattened_type(PixelType type);

/// Corrects uneven illumination: writes each pixel's difference from the local background, in the
/// units of `image`, or NaN for an invalid pixel. `out` is packed and holds the `flattened_type`.
/// For 8-bit images the differences are integers. Returns the polarity.
///
/// `threshold` with `flatten` classifies these same values without storing them.
Polarity flatten(const ImageView& image, void* out, const FlattenOptions& options = {},
                 int threads = 0);

}  // namespace spectralcut
