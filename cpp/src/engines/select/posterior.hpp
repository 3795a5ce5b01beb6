#pragma once

#include "engines/select/color_model.hpp"

namespace spectralcut::engines::select {

struct ForegroundPosterior {
  NodeValues log_odds;
  ColorModel colors;  ///< Classifies the pixels within the superpixels.
};

/// The window of `graph` must contain the box and the foreground seeds of `hints`.
ForegroundPosterior estimate_posterior(const SuperpixelGraph& graph, const Hints& hints,
                                       int threads);

}  // namespace spectralcut::engines::select
