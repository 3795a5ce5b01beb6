// Spectral clustering of any set of points, in time linear in their number, or of a given graph.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>
#include <type_traits>
#include <vector>

#include "spectralcut/image_view.hpp"
#include "spectralcut/objective.hpp"

namespace spectralcut {

/// `count` points of `dims` finite coordinates, which the caller owns. Strides are in bytes.
struct PointView {
  const void* data = nullptr;
  bool is_double = false;
  Index count = 0;
  Index dims = 0;
  Index point_stride = 0;
  Index dim_stride = 0;

  PointView() = default;

  template <class T>
  PointView(const T* coordinates, Index points, Index dimensions, Index point_bytes,
            Index dim_bytes)
      : data(coordinates),
        is_double(std::is_same_v<T, double>),
        count(points),
        dims(dimensions),
        point_stride(point_bytes),
        dim_stride(dim_bytes) {
    static_assert(std::is_same_v<T, float> || std::is_same_v<T, double>);
  }

  /// Packed, one point after another.
  template <class T>
  PointView(const T* coordinates, Index points, Index dimensions)
      : PointView(coordinates, points, dimensions, dimensions * Index{sizeof(T)}, sizeof(T)) {}
};

/// A square matrix of affinities, finite and non-negative, which the caller owns.
struct GraphView {
  const void* weights = nullptr;
  bool is_double = false;
  Index nodes = 0;
  const void* starts = nullptr;  ///< Null if the matrix is dense.
  const void* columns = nullptr;
  bool wide_indices = false;

  GraphView() = default;

  /// Dense and packed.
  template <class T>
  GraphView(const T* matrix, Index size)
      : weights(matrix), is_double(std::is_same_v<T, double>), nodes(size) {
    static_assert(std::is_same_v<T, float> || std::is_same_v<T, double>);
  }

  /// Compressed rows, or columns: row i has the entries from row_starts[i] to row_starts[i + 1].
  /// They may come in any order, and repeated ones add up.
  template <class T, class I>
  GraphView(const T* entries, Index size, const I* row_starts, const I* entry_columns)
      : GraphView(entries, size) {
    static_assert(std::is_same_v<I, std::int32_t> || std::is_same_v<I, std::int64_t>);
    starts = row_starts;
    columns = entry_columns;
    wide_indices = std::is_same_v<I, std::int64_t>;
  }
};

enum class Affinity {
  neighbors,          ///< Connects each point to its nearest landmarks, with a local width.
  gaussian,           ///< exp(-d^2 / (2 sigma^2)) between all pairs.
  rbf,                ///< scikit-learn's exp(-gamma d^2), without self-loops.
  nearest_neighbors,  ///< scikit-learn's name for `neighbors`.
  precomputed,        ///< The caller's own graph: see cluster_graph.
};

Affinity parse_affinity(std::string_view name);

struct ClusterOptions {
  int clusters = 2;
  Affinity affinity = Affinity::neighbors;
  Objective objective = Objective::ncut;
  /// The graph's nodes. With at least as many as points, the cut is the exact one.
  std::optional<int> landmarks;
  std::optional<int> neighbors;          ///< For Affinity::neighbors.
  std::optional<double> sigma;           ///< For Affinity::gaussian, in the points' units.
  std::optional<double> regularization;  ///< Dcut's mu, as a fraction of the mean degree.
  std::uint64_t seed = 0;
  int threads = 0;              ///< 0 is the default count.
  std::optional<double> gamma;  ///< For Affinity::rbf. The default is 1.
};

/// A point's weight on one of its nearest landmarks decreases with u = sharpness x d^2 / r^2, where
/// r is its distance to the farthest of them. u of the second nearest exceeds u of the nearest by
/// at most `max_lead`.
struct NeighborKernel {
  int neighbors = 0;
  float sharpness = 0.0F;
  float max_lead = 0.0F;
};

/// A fit that can label other points. Its matrices are row-major.
struct ClusterModel {
  /// Points are measured from `origin` in multiples of `unit`, so that floats can hold them.
  std::vector<double> origin;
  double unit = 1.0;
  std::vector<float> landmarks;     ///< landmarks x dims, in those units.
  std::vector<float> eigenvectors;  ///< landmarks x components.
  std::vector<float> centres;       ///< clusters x components.
  std::vector<double> eigenvalues;  ///< Of S x = nu (D + mu I) x, largest first; one per component.
  NeighborKernel kernel;            ///< For Affinity::neighbors.
  double sigma = 0.0;               ///< For the Gaussian affinities, and otherwise 0.

  int components() const { return static_cast<int>(eigenvalues.size()); }
  /// Fewer than requested if there were fewer distinct points.
  int clusters() const {
    return eigenvalues.empty() ? 0 : static_cast<int>(centres.size() / eigenvalues.size());
  }

  /// Each point's cluster, from 0.
  std::vector<std::int32_t> predict(const PointView& points, int threads = 0) const;
  /// The spectral embedding: count x components, with rows of unit length.
  std::vector<float> transform(const PointView& points, int threads = 0) const;
};

struct Clusters {
  std::vector<std::int32_t> labels;  ///< From 0, without gaps; what `model.predict` gives.
  ClusterModel model;
};

/// Cuts a graph on a few hundred landmarks and extends its eigenvectors to every point (Nystrom's
/// method), then runs k-means on the unit rows. O(count x landmarks x dims).
Clusters cluster(const PointView& points, const ClusterOptions& options = {});

struct GraphClusters {
  std::vector<std::int32_t> labels;  ///< From 0, in the order of the clusters' first nodes.
  int clusters = 0;                  ///< Fewer than requested if there are fewer nodes.
  std::vector<double> eigenvalues;   ///< Of S x = nu (D + mu I) x, largest first.
  /// nodes x eigenvalues. Rows have unit length, or are 0 in a component without its own cluster.
  std::vector<float> embedding;
};

/// Cuts the graph S = (A + A') / 2 without its diagonal. It needs no `affinity` and no `seed`.
///
/// The largest connected components get a cluster each before any is divided. The others join the
/// largest cluster, as do isolated nodes and very small components, unless there are exactly as
/// many components as clusters.
GraphClusters cluster_graph(const GraphView& graph, ClusterOptions options = {});

}  // namespace spectralcut
