#pragma once

#include "analysis/histogram/distribution.hpp"

namespace spectralcut {

/// An image with at most this many levels may be synthetic and noiseless.
inline constexpr int kMaxDiscreteLevels = 12;

/// The first or the last level of noise holds less than this fraction of the pixels.
inline constexpr double kMaxNoiseEndFraction = 0.033;

/// Counts the significant peaks within the robust range. The periodic peaks of amplified photon
/// noise count as one.
int count_peaks(const Distribution& levels, Texture texture);

/// The same for an image that is not blank. If one narrow peak holds most of the pixels, the
/// others are small objects rather than photon noise.
int count_class_peaks(const Distribution& levels, Texture texture);

}  // namespace spectralcut
