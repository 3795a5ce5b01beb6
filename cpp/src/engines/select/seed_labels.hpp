#pragma once

#include "engines/select/superpixel_graph.hpp"

namespace spectralcut::engines::select {

/// The hints, transferred to the superpixels.
struct SeedLabels {
  NodeFlags inside;            ///< The majority of its seeds are foreground.
  NodeFlags outside;           ///< The majority of its seeds are background.
  NodeFlags is_beyond_box;     ///< It has no seeds, and most of its area is outside the box.
  NodeValues inside_distance;  ///< The geodesic distance to the nearest foreground seed.
  NodeValues background;       ///< 1 where a hint says so, else 0.
  /// The hints exclude less than a third of the image border, so they show too little background.
  bool needs_border_prior = false;

  /// The window of `graph` must contain the box and the foreground seeds.
  SeedLabels(const SuperpixelGraph& graph, const Hints& hints);

  bool is_excluded(std::size_t node) const { return outside[node] || is_beyond_box[node]; }
  bool is_fixed(std::size_t node) const { return inside[node] || is_excluded(node); }
};

/// Returns `seeds.background` with the image border added, except where that resembles or lies near
/// a foreground seed.
NodeValues add_border_prior(const SuperpixelGraph& graph, const SeedLabels& seeds);

}  // namespace spectralcut::engines::select
