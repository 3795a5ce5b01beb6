// Nystrom's extension: a point's embedding is the sum of the landmarks' eigenvector rows, weighted
// by its affinities. Rows are scaled to unit length, so its degree is not needed.
#pragma once

#include "engines/cluster/points.hpp"

namespace spectralcut::engines::cluster {

/// Returns the unit-length embedding of the landmarks, as components x landmarks.
FloatMatrix embed_landmarks(const ClusterModel& model, int threads);

/// Returns each point's cluster, or its bitwise complement (negative) if the squared distance from
/// every landmark exceeds `max_squared_distance`.
std::vector<std::int32_t> assign_clusters(float max_squared_distance, const ClusterModel& model,
                                          const PointView& points, int threads);

}  // namespace spectralcut::engines::cluster
