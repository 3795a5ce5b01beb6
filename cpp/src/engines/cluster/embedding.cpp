#include "engines/cluster/embedding.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>

#include "core/errors.hpp"
#include "core/parallel.hpp"
#include "core/vector_math.hpp"
#include "engines/cluster/landmark_graph.hpp"
#include "engines/cluster/nearest_landmarks.hpp"

namespace spectralcut {
namespace engines::cluster {
namespace {

struct TileWorkspace {
  explicit TileWorkspace(const ClusterModel& model)
      : tile(model.origin.size(), kTileSize),
        rows(model.components(), kTileSize),
        neighbors(model.kernel) {}

  FloatMatrix tile;
  FloatMatrix rows;
  NearestLandmarks neighbors;
  std::array<float, kTileSize> nearest{};  ///< Squared distances from the nearest landmark.
};

SPECTRALCUT_KERNEL void add_neighbors_kernel(const NearestLandmarks& neighbors,
                                             const float* eigenvectors, FloatMatrix& rows) {
  const auto components = static_cast<std::int32_t>(rows.rows());
  for (std::int32_t c = 0; c < components; ++c) {
    float* sums = rows.row(c);
    for (std::size_t rank = 0; rank < neighbors.count(); ++rank) {
      const float* weights = neighbors.weights().row(rank);
      const std::int32_t* landmarks = neighbors.landmarks().row(rank);
#pragma omp simd
      for (std::size_t i = 0; i < kTileSize; ++i)
        sums[i] += weights[i] * eigenvectors[landmarks[i] * components + c];
    }
  }
}

SPECTRALCUT_KERNEL void update_minimum_kernel(const float* distances, float* minimum) {
#pragma omp simd
  for (std::size_t i = 0; i < kTileSize; ++i) minimum[i] = simd_min(minimum[i], distances[i]);
}

/// Affinities are relative to the nearest landmark's, so that a far point's do not all underflow.
SPECTRALCUT_KERNEL void add_landmark_kernel(float* distances, const float* nearest, float rate,
                                            const float* eigenvector_row, FloatMatrix& rows) {
#pragma omp simd
  for (std::size_t i = 0; i < kTileSize; ++i)
    distances[i] = fast_exp(rate * (nearest[i] - distances[i]));
  for (std::size_t c = 0; c < rows.rows(); ++c) {
    float* sums = rows.row(c);
    const float entry = eigenvector_row[c];
#pragma omp simd
    for (std::size_t i = 0; i < kTileSize; ++i) sums[i] += entry * distances[i];
  }
}

SPECTRALCUT_KERNEL void normalize_rows_kernel(FloatMatrix& rows) {
  std::array<double, kTileSize> scales{};
  for (std::size_t c = 0; c < rows.rows(); ++c) {
    const float* entries = rows.row(c);
#pragma omp simd
    for (std::size_t i = 0; i < kTileSize; ++i)
      scales[i] += static_cast<double>(entries[i]) * entries[i];
  }
#pragma omp simd
  for (std::size_t i = 0; i < kTileSize; ++i)
    scales[i] = 1 / std::sqrt(simd_max(scales[i], 1e-100));
  for (std::size_t c = 0; c < rows.rows(); ++c) {
    float* entries = rows.row(c);
#pragma omp simd
    for (std::size_t i = 0; i < kTileSize; ++i)
      entries[i] = static_cast<float>(entries[i] * scales[i]);
  }
}

void add_gaussians(const ClusterModel& model, std::size_t landmarks, TileWorkspace& work) {
  const PlanarPoints tile = as_planar_points(work.tile);
  std::array<float, kTileSize> distances{};
  std::array<float, kTileSize>& nearest = work.nearest;
  nearest.fill(std::numeric_limits<float>::max());
  for (std::size_t j = 0; j < landmarks; ++j) {
    compute_squared_distances(tile, &model.landmarks[j * tile.dims], distances.data());
    dispatch<update_minimum_kernel>(distances.data(), nearest.data());
  }
  const float rate = compute_gaussian_rate(model);
  for (std::size_t j = 0; j < landmarks; ++j) {
    compute_squared_distances(tile, &model.landmarks[j * tile.dims], distances.data());
    dispatch<add_landmark_kernel>(distances.data(), nearest.data(), rate,
                                  &model.eigenvectors[j * work.rows.rows()], work.rows);
  }
}

void embed_tile(const ClusterModel& model, TileWorkspace& work) {
  const std::size_t landmarks = model.landmarks.size() / model.origin.size();
  std::fill_n(work.rows.data(), work.rows.rows() * kTileSize, 0.0F);
  if (model.kernel.neighbors > 0) {
    work.neighbors.find(work.tile, model.landmarks.data(), landmarks);
    std::copy_n(work.neighbors.nearest_distances(), kTileSize, work.nearest.begin());
    dispatch<add_neighbors_kernel>(work.neighbors, model.eigenvectors.data(), work.rows);
  } else {
    add_gaussians(model, landmarks, work);
  }
  dispatch<normalize_rows_kernel>(work.rows);
}

void check_model(const ClusterModel& model, const PointView& points) {
  const std::size_t landmarks =
      model.origin.empty() ? 0 : model.landmarks.size() / model.origin.size();
  if (landmarks == 0 || model.clusters() == 0 ||
      model.kernel.neighbors > static_cast<Index>(landmarks) ||
      model.eigenvectors.size() != landmarks * model.components()) {
    fail("the model must come from cluster()");
  }
  check_points(points);
  if (points.dims != static_cast<Index>(model.origin.size())) {
    fail("points must have the fit's ", model.origin.size(), " coordinates, got ", points.dims);
  }
}

/// Receives a tile's first point index, its embedding, and its squared nearest-landmark distances.
using TileCallback = FunctionRef<void(Index, PlanarPoints, const float*)>;

/// Embeds `count` points a tile at a time. `read(first, size, tile)` fills a dims x kTileSize
/// matrix. `read` and `callback` may run on any thread.
void embed_points(const ClusterModel& model, Index count, int threads,
                  FunctionRef<void(Index, Index, FloatMatrix&)> read, TileCallback callback) {
  std::vector<TileWorkspace> workspaces(count_workers(threads, divide_up(count, kTileSize)),
                                        TileWorkspace(model));
  parallel_chunks(count, kTileSize, threads, [&](Index first, Index size, int worker) {
    TileWorkspace& work = workspaces[worker];
    read(first, size, work.tile);
    embed_tile(model, work);
    callback(first, as_planar_points(work.rows).slice(0, size), work.nearest.data());
  });
}

void embed_view(const ClusterModel& model, const PointView& points, int threads,
                TileCallback callback) {
  const auto read = [&](Index first, Index size, FloatMatrix& tile) {
    read_tile(points, first, size, model, tile);
  };
  embed_points(model, points.count, threads, read, callback);
}

}  // namespace

FloatMatrix embed_landmarks(const ClusterModel& model, int threads) {
  const FloatMatrix planes = get_landmark_planes(model);
  FloatMatrix embedding(model.components(), planes.cols());
  const auto read = [&](Index first, Index size, FloatMatrix& tile) {
    copy_tile(as_planar_points(planes), first, size, tile);
  };
  embed_points(model, planes.cols(), threads, read,
               [&](Index first, PlanarPoints rows, const float*) {
                 for (std::size_t c = 0; c < rows.dims; ++c)
                   std::copy_n(rows.plane(c), rows.count, embedding.row(c) + first);
               });
  return embedding;
}

std::vector<std::int32_t> assign_clusters(float max_squared_distance, const ClusterModel& model,
                                          const PointView& points, int threads) {
  FloatMatrix centers(model.clusters(), model.components());
  std::copy_n(model.centres.data(), model.clusters() * model.components(), centers.data());
  std::vector<std::int32_t> labels(points.count);
  embed_view(model, points, threads, [&](Index first, PlanarPoints rows, const float* nearest) {
    std::int32_t* out = &labels[first];
    find_nearest_centers(rows, centers, out);
    for (std::size_t i = 0; i < rows.count; ++i)
      out[i] = nearest[i] > max_squared_distance ? ~out[i] : out[i];
  });
  return labels;
}

}  // namespace engines::cluster

std::vector<std::int32_t> ClusterModel::predict(const PointView& points, int threads) const {
  engines::cluster::check_model(*this, points);
  return engines::cluster::assign_clusters(std::numeric_limits<float>::infinity(), *this, points,
                                           threads);
}

std::vector<float> ClusterModel::transform(const PointView& points, int threads) const {
  engines::cluster::check_model(*this, points);
  std::vector<float> embedding(points.count * components());
  engines::cluster::embed_view(*this, points, threads,
                               [&](Index first, linalg::PlanarPoints rows, const float*) {
                                 for (std::size_t i = 0; i < rows.count; ++i) {
                                   for (std::size_t c = 0; c < rows.dims; ++c)
                                     embedding[(first + i) * rows.dims + c] = rows.plane(c)[i];
                                 }
                               });
  return embedding;
}

}  // namespace spectralcut
