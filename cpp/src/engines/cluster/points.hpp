// Converts the caller's points to the planar floats that the kernels read.
#pragma once

#include <vector>

#include "linalg/kmeans.hpp"
#include "spectralcut/cluster.hpp"

namespace spectralcut::engines::cluster {

using linalg::FloatMatrix;
using linalg::PlanarPoints;

/// The kernels process tiles of exactly this many points, so that a point's result is independent
/// of the other points in its tile.
inline constexpr std::size_t kTileSize = 256;

void check_points(const PointView& points);

/// A set of distinct points with their multiplicities.
class DistinctPoints {
 public:
  /// New points are ignored once the set has `capacity` of them. `points` must outlive it.
  DistinctPoints(const PointView& points, Index capacity);

  void add(Index point);

  std::vector<Index> indices;
  std::vector<double> multiplicities;

 private:
  const PointView& points_;
  std::size_t capacity_;
  std::vector<std::uint64_t> hashes_;
  std::vector<std::int32_t> slots_;  ///< An open-addressing table of indices into `indices`, or -1.
};

/// Returns a stratified sample of about `count` distinct points. `extra_capacity` more fit in it.
DistinctPoints sample_distinct_points(const PointView& points, Index count, Index extra_capacity,
                                      std::uint64_t seed);

/// Sets the model's origin and unit from medians, which far outliers do not move.
void choose_units(const PointView& points, const std::vector<Index>& indices, ClusterModel& model);

/// The chosen points in the model's units, as dims x count.
FloatMatrix read_sample(const PointView& points, const std::vector<Index>& indices,
                        const ClusterModel& model);

/// Reads `count` points from `first` on into the first columns of a dims x kTileSize matrix.
void read_tile(const PointView& points, Index first, Index count, const ClusterModel& model,
               FloatMatrix& tile);

/// Copies a tile from `points` that are already in the model's units.
void copy_tile(PlanarPoints points, Index first, Index count, FloatMatrix& tile);

}  // namespace spectralcut::engines::cluster
