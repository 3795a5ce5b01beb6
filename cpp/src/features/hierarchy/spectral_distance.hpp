// The global cue. A boundary with gaps is weak locally, but the low-frequency eigenvectors of the
// graph Laplacian still change sharply across it.
#pragma once

#include "features/hierarchy/region_graph.hpp"

namespace spectralcut {

/// Sets the `conductance` of each boundary from the similarity of its two regions.
void set_conductances(RegionGraph& graph);

/// Sets the `spectral_distance` of each boundary from the eigenvectors of
/// (D - W) v = lambda diag(area) v with the smallest lambda, where W holds the conductances.
void set_spectral_distances(RegionGraph& graph);

}  // namespace spectralcut
