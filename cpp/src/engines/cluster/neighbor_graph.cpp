// With Z the points' weights on the landmarks, the graph is Z'Z: the anchor graph of Liu, He and
// Chang (2010), seen from the landmarks' side.
#include <algorithm>
#include <array>
#include <numeric>

#include "core/parallel.hpp"
#include "core/sampling.hpp"
#include "core/vector_math.hpp"
#include "engines/cluster/connectivity.hpp"
#include "engines/cluster/landmark_graph.hpp"
#include "engines/cluster/nearest_landmarks.hpp"
#include "linalg/cut.hpp"

namespace spectralcut::engines::cluster {
namespace {

using linalg::Edge;

// The inverse has wide gaps, and k-means needs few digits.
constexpr double kTolerance = 1e-4;
// Weaker edges between a point's farther landmarks would only cause fill-in in the Cholesky factor.
constexpr float kMinEdgeWeight = 1e-3F;

/// The more points a landmark averages, the more evenly landmarks lie: fewer neighbors surround
/// each, and a weak edge is more likely a real gap.
struct KernelParameters {
  int neighbors;
  /// In the plane, 1 makes the kernel about as wide as the landmarks' spacing.
  float sharpness_per_neighbor;
  /// Without a limit, an isolated point that is a landmark would be disconnected.
  float max_lead;
  double weak_fraction;  ///< For cut_weak_bridges, which exact samples skip.
};
constexpr KernelParameters kForPoints{20, 1.5F, 3.0F, 0.0};
constexpr KernelParameters kForSmallMeans{20, 0.8F, 1.5F, 0.03};
constexpr KernelParameters kForLargeMeans{8, 1.2F, 1.5F, 0.12};
constexpr std::size_t kPointsInLargeMeans = 3;

// Bounds the number of tiles in memory.
constexpr Index kTilesPerRound = 64;

/// Z'Z as its lower triangle, and its row sums.
struct Overlaps {
  FloatMatrix products;
  std::vector<double> masses;
};

/// Weak edges are added as zeros, which is faster than a branch.
SPECTRALCUT_KERNEL void overlaps_kernel(const NearestLandmarks& neighbors, std::size_t points,
                                        Overlaps& overlaps) {
  const auto size = static_cast<std::int32_t>(overlaps.masses.size());
  float* products = overlaps.products.data();
  std::array<std::int32_t, kTileSize> indices{};
  std::array<float, kTileSize> edge_weights{};
  for (std::size_t near = 0; near < neighbors.count(); ++near) {
    const std::int32_t* a = neighbors.landmarks().row(near);
    const float* a_weights = neighbors.weights().row(near);
    const float min_weight = near > 0 ? kMinEdgeWeight : 0.0F;
    for (std::size_t i = 0; i < points; ++i) overlaps.masses[a[i]] += a_weights[i];
    for (std::size_t far = near; far < neighbors.count(); ++far) {
      const std::int32_t* b = neighbors.landmarks().row(far);
      const float* b_weights = neighbors.weights().row(far);
#pragma omp simd
      for (std::size_t i = 0; i < kTileSize; ++i) {
        const float weight = a_weights[i] * b_weights[i];
        indices[i] = simd_max(a[i], b[i]) * size + simd_min(a[i], b[i]);
        edge_weights[i] = weight < min_weight ? 0.0F : weight;
      }
      for (std::size_t i = 0; i < points; ++i) products[indices[i]] += edge_weights[i];
    }
  }
}

Overlaps count_overlaps(PlanarPoints sample, const ClusterModel& model, int threads) {
  const std::size_t size = model.landmarks.size() / sample.dims;
  Overlaps overlaps{FloatMatrix(size, size), std::vector<double>(size, 0.0)};
  const Index tiles = divide_up(sample.count, kTileSize);
  std::vector<NearestLandmarks> neighbors(std::min(tiles, kTilesPerRound),
                                          NearestLandmarks(model.kernel));
  const auto count_tile_points = [&](Index tile) {
    return std::min<Index>(kTileSize, sample.count - tile * kTileSize);
  };
  for (Index first = 0; first < tiles; first += kTilesPerRound) {
    const Index round = std::min(kTilesPerRound, tiles - first);
    parallel_for(round, threads, [&](Index i, int) {
      FloatMatrix tile(sample.dims, kTileSize);
      copy_tile(sample, (first + i) * kTileSize, count_tile_points(first + i), tile);
      neighbors[i].find(tile, model.landmarks.data(), size);
    });
    for (Index i = 0; i < round; ++i)
      dispatch<overlaps_kernel>(neighbors[i], count_tile_points(first + i), overlaps);
  }
  return overlaps;
}

/// Returns the median margin of the landmarks themselves: near 0 on a curve, and near the sharpness
/// in many dimensions.
float compute_median_margin(const NeighborKernel& kernel, const ClusterModel& model) {
  const FloatMatrix planes = get_landmark_planes(model);
  FloatMatrix tile(planes.rows(), kTileSize);
  NearestLandmarks neighbors(kernel);
  std::vector<float> margins(std::min(kTileSize, planes.cols()));
  copy_tile(as_planar_points(planes), 0, margins.size(), tile);
  neighbors.find(tile, model.landmarks.data(), planes.cols());
  for (std::size_t i = 0; i < margins.size(); ++i) margins[i] = neighbors.get_margin(i);
  return median(margins);
}

const KernelParameters& choose_parameters(const PointSample& sample) {
  if (sample.is_exact) return kForPoints;
  const bool large = sample.planes.cols() >= kPointsInLargeMeans * sample.landmark_masses.size();
  return large ? kForLargeMeans : kForSmallMeans;
}

}  // namespace

NeighborKernel choose_kernel(const PointSample& sample, const ClusterModel& model,
                             std::optional<int> neighbors) {
  const KernelParameters& parameters = choose_parameters(sample);
  const auto landmarks = static_cast<int>(sample.landmark_masses.size());
  // In a tiny set, neighbors beyond half of it would always reach into another cluster.
  const int default_count = std::min(parameters.neighbors, landmarks / 2 + 2);
  NeighborKernel kernel;
  kernel.neighbors = std::min(neighbors.value_or(default_count), landmarks);
  kernel.sharpness = parameters.sharpness_per_neighbor * static_cast<float>(kernel.neighbors);
  kernel.max_lead =
      parameters.max_lead + (sample.is_exact ? compute_median_margin(kernel, model) : 0.0F);
  return kernel;
}

linalg::Eigenpairs cut_neighbor_graph(const PointSample& sample, const ClusterModel& model,
                                      double mu, std::size_t count, int threads) {
  const auto [products, masses] = count_overlaps(as_planar_points(sample.planes), model, threads);
  const auto size = static_cast<std::int32_t>(masses.size());

  // Weighting each edge by its landmarks' masses favors cuts through low-density regions. Without
  // it, cutting a noisy ring in half is cheaper than separating it from its neighbor.
  std::vector<Edge> edges;
  std::vector<double> degrees(size, 0.0);
  for (std::int32_t a = 0; a < size; ++a) {
    for (std::int32_t b = 0; b <= a; ++b) {
      if (products(a, b) == 0 || sample.landmark_groups[a] != sample.landmark_groups[b]) continue;
      const double weight = products(a, b) * masses[a] * masses[b];
      edges.push_back({a, b, weight});
      degrees[a] += weight;
      if (b != a) degrees[b] += weight;
    }
  }
  if (sample.is_exact) {
    attach_small_components(masses, count, edges);
  } else {
    cut_weak_bridges(masses, count, choose_parameters(sample).weak_fraction, edges);
  }
  connect_surplus_components(model, masses, count, edges);

  // S x = nu (D + mu I) x is (D - S + mu I) x = (1 - nu) (D + mu I) x. The floor is for a landmark
  // that is no point's neighbor.
  const double mean_degree = std::accumulate(degrees.begin(), degrees.end(), 0.0) / size;
  std::vector<double> potential(size);
  for (std::int32_t a = 0; a < size; ++a) {
    potential[a] = mean_degree * (degrees[a] > 0 ? mu : 1.0);
    degrees[a] += potential[a];
  }
  linalg::Eigenpairs pairs =
      solve_laplacian_eigenproblem(edges, degrees, count, kTolerance, potential);
  for (double& value : pairs.values) value = 1 - value;
  return pairs;
}

}  // namespace spectralcut::engines::cluster
