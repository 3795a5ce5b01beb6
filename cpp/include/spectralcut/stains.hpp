// Color deconvolution of brightfield images (Ruifrok and Johnston 2001).
#pragma once

#include <array>
#include <optional>
#include <vector>

#include "spectralcut/image_view.hpp"

namespace spectralcut {

/// A stain's optical density in red, green and blue. Only its direction matters.
using StainVector = std::array<double, 3>;

/// Ruifrok and Johnston's vectors of hematoxylin, eosin and DAB, and their names.
inline constexpr std::array<StainVector, 3> kStandardStains{
    {{0.65, 0.70, 0.29}, {0.07, 0.99, 0.11}, {0.27, 0.57, 0.78}}};
inline constexpr std::array<const char*, 3> kStandardStainNames{"hematoxylin", "eosin", "dab"};

/// A fit to the density of standard stain i has `Selection::channel` = kFirstStainChannel + i.
/// Its `apply` takes that density as a gray image, and refuses RGB.
inline constexpr int kFirstStainChannel = 1 << 20;

struct StainOptions {
  /// The value of an unstained pixel. The default is 65535 for uint16, 255 for other integers and
  /// 1 for floats.
  std::optional<double> white;
  int threads = 0;
};

/// Writes the base-10 optical density of each of two or three `stains`, interleaved, to `out`. With
/// `only`, writes the density of that stain alone. Densities are at least 0, and NaN where `rgb` is
/// invalid. Throws if the stains are linearly dependent or a value exceeds twice `options.white`.
void separate_stains(const ImageView& rgb, const std::vector<StainVector>& stains, float* out,
                     const StainOptions& options = {}, std::optional<int> only = std::nullopt);

struct StainEstimate {
  std::array<StainVector, 2> vectors;  ///< Hematoxylin and the second stain, of unit length.
  int second_stain = 1;                ///< The index of eosin (pink) or DAB (brown).
};

/// Estimates two stains from a sample of the pixels (Macenko et al. 2009). Returns standard vectors
/// if the image shows fewer than two stains.
StainEstimate estimate_stains(const ImageView& rgb, const StainOptions& options = {});

}  // namespace spectralcut
