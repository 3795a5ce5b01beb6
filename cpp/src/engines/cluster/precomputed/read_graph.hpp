// Converts the caller's affinity matrix to a symmetric sparse graph.
#pragma once

#include "linalg/csr_graph.hpp"
#include "spectralcut/cluster.hpp"

namespace spectralcut::engines::cluster {

using linalg::CsrGraph;

/// Returns (A + A') / 2 without its diagonal, divided by the largest entry. Edges are sorted by
/// neighbor, so that the result is independent of the storage format of A.
CsrGraph read_graph(const GraphView& view);

}  // namespace spectralcut::engines::cluster
