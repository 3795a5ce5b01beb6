#include "engines/segment/spectral/classes.hpp"

#include <cmath>
#include <limits>
#include <tuple>

#include "core/vector_math.hpp"
#include "linalg/coreset.hpp"

namespace spectralcut::engines::segment {
namespace {

// Thresholds on an eigenvector's cohesion, f' W f / f' D f.

/// Above this, the eigenvector indicates a connected component of the graph.
constexpr double kComponentCohesion = 0.98;
/// Above this, it indicates a distinct object. Eigenvectors that only divide noise reach 0.9.
constexpr double kObjectCohesion = 0.94;
/// Below this, it divides a region that has no structure.
constexpr double kUnstructuredCohesion = 0.85;

/// Without an eigengap after the last class, as in photographs, the order of the next eigenvectors
/// is arbitrary. This many of them are used too: with full weight at an equal eigenvalue, and with
/// none at kUniformEigenvalue, where they may only bisect a uniform class.
constexpr std::size_t kExtraEigenvectors = 2;
constexpr double kUniformEigenvalue = 0.7;
/// When phases are merged, a class's variance is weighted by this power of its size, so that slight
/// variation in a dominant phase does not outweigh strong variation in a small one.
constexpr double kSizePower = 0.5;

/// Returns the cohesions in descending order. For the normalized cut they are the eigenvalues;
/// those of Dcut also decrease with a component's size.
std::vector<double> compute_cohesions(const Spectrum& spectrum, const FloatMatrix& embedding) {
  std::vector<double> values = spectrum.extension.values;
  for (std::size_t k = 0; k < values.size() && spectrum.mu > 0; ++k) {
    const float* f = embedding.row(k);
    const double degree_norm =
        1 - spectrum.mu * std::inner_product(f, f + embedding.cols(), f, 0.0);
    values[k] /= std::max(degree_norm, values[k]);
  }
  std::sort(values.rbegin(), values.rend());
  return values;
}

/// The number of distinct objects, if the remaining eigenvectors only divide those; otherwise 1.
std::size_t count_distinct_objects(const std::vector<double>& cohesions) {
  std::size_t count = 1;
  while (count < cohesions.size() && cohesions[count] > kObjectCohesion) ++count;
  return count < cohesions.size() && cohesions[count] < kUnstructuredCohesion ? count : 1;
}

SPECTRALCUT_KERNEL void scale_embedding(const ClassModel& classes, FloatMatrix& embedding,
                                        float* SPECTRALCUT_RESTRICT norms) {
  const std::size_t count = embedding.cols();
  for (std::size_t k = 0; k < embedding.rows(); ++k) {
    float* row = embedding.row(k);
    const float scale = classes.scales[k];
    for (std::size_t i = 0; i < count; ++i) {
      row[i] *= scale;
      norms[i] += row[i] * row[i];
    }
  }
  if (!classes.unit_rows) return;
  for (std::size_t i = 0; i < count; ++i)
    norms[i] = 1 / std::sqrt(simd_max(norms[i], std::numeric_limits<float>::min()));
  for (std::size_t k = 0; k < embedding.rows(); ++k) {
    float* row = embedding.row(k);
    for (std::size_t i = 0; i < count; ++i) row[i] *= norms[i];
  }
}

/// Sets the classes' means and variances of `features`, and returns their sizes.
std::vector<double> update_moments(ClassModel& classes, const std::vector<std::uint8_t>& labels,
                                   const FloatMatrix& features) {
  const std::size_t count =
      1 + *std::max_element(classes.class_of_cluster.begin(), classes.class_of_cluster.end());
  std::vector<double> sizes(count);
  for (const std::uint8_t label : labels) ++sizes[label];
  classes.means = FloatMatrix(count, features.rows());
  classes.variances.assign(count, 0.0F);
  double total_scatter = 0.0;
  for (std::size_t d = 0; d < features.rows(); ++d) {
    std::vector<double> sums(count), squares(count);
    for (std::size_t i = 0; i < labels.size(); ++i) {
      const double value = features(d, i);
      sums[labels[i]] += value;
      squares[labels[i]] += value * value;
    }
    for (std::size_t k = 0; k < count; ++k) {
      const double size = std::max(sizes[k], 1.0);
      const double scatter = std::max(squares[k] - sums[k] * sums[k] / size, 0.0);
      classes.means(k, d) = static_cast<float>(sums[k] / size);
      classes.variances[k] += static_cast<float>(scatter / size);
      total_scatter += scatter;
    }
  }
  classes.pooled_variance = static_cast<float>(total_scatter / static_cast<double>(labels.size()));
  return sizes;
}

/// Merges the two classes whose union least increases the sum of variance times size^`power`.
/// A `power` of 1 is Ward's criterion (1963).
void merge_closest_pair(ClassModel& classes, const std::vector<double>& sizes, double power,
                        std::vector<std::uint8_t>& labels) {
  double min_cost = std::numeric_limits<double>::infinity();
  std::size_t target = 0, source = 1;
  for (std::size_t b = 1; b < sizes.size(); ++b) {
    for (std::size_t a = 0; a < b; ++a) {
      const double size = std::max(sizes[a] + sizes[b], 1.0);
      const double cost =
          std::pow(size, power) * classes.compute_union_variance(a, b, sizes[b] / size) -
          std::pow(sizes[a], power) * classes.variances[a] -
          std::pow(sizes[b], power) * classes.variances[b];
      if (cost < min_cost) std::tie(min_cost, target, source) = std::tuple(cost, a, b);
    }
  }
  for (auto* list : {&classes.class_of_cluster, &labels}) {
    for (std::uint8_t& k : *list)
      k = static_cast<std::uint8_t>(k == source ? target : k - (k > source));
  }
}

std::vector<float> choose_scales(const Spectrum& spectrum, std::size_t count, std::size_t extra) {
  const std::vector<double>& values = spectrum.extension.values;
  // A linear kernel's eigenvectors are principal components, whose variances must be retained.
  const bool is_linear = spectrum.metric.curve == Curve::linear;
  std::vector<float> scales;
  for (std::size_t k = 0; k < std::min(count + extra, values.size()); ++k) {
    if (k < count) {
      scales.push_back(is_linear ? static_cast<float>(std::sqrt(values[k])) : 1.0F);
    } else if (values[k] > kUniformEigenvalue) {
      scales.push_back(static_cast<float>((values[k] - kUniformEigenvalue) /
                                          (values[count - 1] - kUniformEigenvalue)));
    }
  }
  return scales;
}

/// Resamples the nodes so that all objects have about the same size. A node's norm in the objects'
/// eigenvectors is about inversely proportional to its object's size.
IndexList balance_objects(const FloatMatrix& embedding, std::size_t object_count) {
  std::vector<double> norms(embedding.cols());
  for (std::size_t k = 0; k < object_count; ++k) {
    for (std::size_t i = 0; i < norms.size(); ++i) norms[i] += std::pow(embedding(k, i), 2);
  }
  for (double& norm : norms) norm = std::sqrt(norm);
  const double mean =
      std::accumulate(norms.begin(), norms.end(), 0.0) / static_cast<double>(norms.size());
  IndexList indices;
  double cumulative = 0.0;
  for (std::size_t i = 0; i < norms.size(); ++i) {
    cumulative += norms[i] / mean;
    while (static_cast<double>(indices.size()) < cumulative)
      indices.push_back(static_cast<std::int32_t>(i));
  }
  return indices;
}

/// Sets the scales and centers, and normalizes `embedding`. If the graph has more than `count`
/// components, it does not say which to merge, so each becomes a cluster.
void cluster_embedding(ClassModel& classes, const Spectrum& spectrum, FloatMatrix& embedding,
                       const std::vector<double>& cohesions, std::size_t count,
                       const SegmentOptions& options) {
  const bool is_automatic = !options.eigenvectors;
  while (is_automatic && count < cohesions.size() && cohesions[count] > kComponentCohesion) ++count;
  classes.scales = choose_scales(spectrum, options.eigenvectors.value_or(count),
                                 is_automatic ? kExtraEigenvectors : 0);
  classes.unit_rows = options.unit_rows;
  embedding.resize_rows(classes.scales.size());
  // Unbalanced, k-means would bisect a large uniform object rather than separate a small one.
  const std::size_t objects = is_automatic ? count_distinct_objects(cohesions) : 1;
  const IndexList balanced =
      objects > 1 && objects <= count ? balance_objects(embedding, objects) : IndexList{};
  classes.normalize(embedding);
  const linalg::KMeansResult clusters =
      run_coreset_kmeans(balanced.empty() ? embedding : select_columns(embedding, balanced),
                         embedding.rows() > 1 ? count : 1, options.seed);
  // Clusters of one or two outliers are dropped.
  std::vector<double> sizes(clusters.centers.rows());
  for (const std::int32_t label : clusters.labels) ++sizes[label];
  const double min_size =
      std::min(spectrum.min_degree, *std::max_element(sizes.begin(), sizes.end()));
  classes.centers =
      select_rows(clusters.centers,
                  linalg::find_indices(sizes.size(), [&](auto k) { return sizes[k] >= min_size; }));
}

}  // namespace

double ClassModel::compute_separation(std::size_t a, std::size_t b) const {
  double sum = 0.0;
  for (std::size_t c = 0; c < means.cols(); ++c) sum += std::pow(means(a, c) - means(b, c), 2);
  return sum;
}

double ClassModel::compute_union_variance(std::size_t a, std::size_t b, double fraction) const {
  return (1 - fraction) * variances[a] + fraction * variances[b] +
         fraction * (1 - fraction) * compute_separation(a, b);
}

void ClassModel::merge(std::size_t target, std::size_t source, double fraction) {
  variances[target] = static_cast<float>(compute_union_variance(target, source, fraction));
  for (std::size_t c = 0; c < means.cols(); ++c)
    means(target, c) += static_cast<float>(fraction) * (means(source, c) - means(target, c));
  for (std::uint8_t& k : class_of_cluster) k = static_cast<std::uint8_t>(k == source ? target : k);
}

void ClassModel::normalize(FloatMatrix& embedding) const {
  std::vector<float> norms(embedding.cols());
  dispatch<scale_embedding>(*this, embedding, norms.data());
}

std::vector<std::uint8_t> ClassModel::classify(const Spectrum& spectrum,
                                               const FloatMatrix& coordinates) const {
  IndexList clusters(coordinates.cols());
  if (centers.rows() > 0)
    find_nearest_centers(as_planar_points(coordinates), centers, clusters.data());
  for (std::size_t split = 0; centers.rows() == 0 && split < scales.size(); ++split) {
    for (std::size_t i = 0; i < clusters.size(); ++i) {
      if (clusters[i] == spectrum.split_parents[split] && coordinates(split, i) > 0)
        clusters[i] = static_cast<std::int32_t>(split + 1);
    }
  }
  std::vector<std::uint8_t> labels(clusters.size());
  std::transform(
      clusters.begin(), clusters.end(), labels.begin(),
      [table = class_of_cluster.data()](std::int32_t cluster) { return table[cluster]; });
  return labels;
}

ClassModel fit_classes(const Spectrum& spectrum, const Nodes& nodes, const FloatMatrix& appearance,
                       std::size_t class_count, const SegmentOptions& options) {
  ClassModel classes;
  FloatMatrix embedding = Embedder(spectrum, spectrum.size()).embed(nodes, options.threads);
  bool merges_phases = false;
  if (options.solver == Solver::recursive) {
    classes.scales.assign(std::min(class_count - 1, spectrum.size()), 1.0F);
    classes.unit_rows = false;
    classes.class_of_cluster.resize(classes.scales.size() + 1);
  } else {
    const std::vector<double> cohesions = compute_cohesions(spectrum, embedding);
    const std::size_t objects = count_distinct_objects(cohesions);
    // With more classes than objects, the cut would bisect the largest object by position. So it
    // makes extra clusters, which are then merged by appearance.
    merges_phases = !options.eigenvectors && spectrum.metric.distance == Distance::quadratic &&
                    objects > 1 && objects < class_count;
    cluster_embedding(classes, spectrum, embedding, cohesions,
                      class_count + (merges_phases ? kExtraEigenvectors : 0), options);
    classes.class_of_cluster.resize(classes.centers.rows());
  }
  std::iota(classes.class_of_cluster.begin(), classes.class_of_cluster.end(), 0);
  std::vector<std::uint8_t> labels = classes.classify(spectrum, embedding);
  for (std::size_t count = classes.class_of_cluster.size(); count > class_count; --count) {
    const auto sizes = update_moments(classes, labels, merges_phases ? appearance : nodes.features);
    merge_closest_pair(classes, sizes, merges_phases ? kSizePower : 1.0, labels);
  }
  update_moments(classes, labels, appearance);
  return classes;
}

Eigengap find_eigengap(const Spectrum& spectrum, const Nodes& nodes, std::size_t max_count,
                       int threads) {
  std::vector<double> values =
      compute_cohesions(spectrum, Embedder(spectrum, spectrum.size()).embed(nodes, threads));
  values.resize(std::max<std::size_t>(max_count, 2) + 1);
  const auto get_gap = [&](std::size_t count) { return values[count - 1] - values[count]; };
  std::size_t best = 2;
  for (std::size_t count = 3; count <= max_count; ++count) {
    if (get_gap(count) > get_gap(best)) best = count;
  }
  return {best, get_gap(best)};
}

}  // namespace spectralcut::engines::segment
