// A small object, a thin line or a no-data area has few blocks in the sample, or none. It gets a
// class that the cut could only use to divide one phase.
#include <cmath>
#include <tuple>

#include "engines/segment/spectral/refinement.hpp"

namespace spectralcut::engines::segment {
namespace {

/// The maximum squared distance between two parts of one phase, in variances of the narrower part.
/// The halves of noise have 7, and a third of a ramp has 27 from the rest.
constexpr double kMaxPhaseSeparation = 30;
/// The same in semivariances, for noise. The halves of white noise have 2.5; correlated noise more.
constexpr double kMaxNoiseSeparation = 8;
/// The parts of noise are adjacent at least this fraction as often as a random mixture is.
constexpr double kMinMixing = 0.6;
/// A local difference between two classes is gradual below this fraction of their separation.
constexpr double kGradualFraction = 0.3;
/// A class of mixed blocks, along edges or thin lines, has less than this fraction of all blocks.
constexpr double kMaxMixedFraction = 0.1;
/// In a class along edges, more than this fraction of the blocks straddle one.
constexpr double kMinEdgeFraction = 0.8;

/// Statistics of the sampled blocks, each assigned to the nearest of the `active` classes.
struct ClassAdjacency {
  ClassAdjacency(const ClassModel& model, const IndexList& active, const BlockSample& sample)
      : classes(model),
        sizes(model.size()),
        edge_sizes(sizes),
        pair_counts(model.size(), model.size()),
        gradual_votes(pair_counts) {
    const auto classify = [&](const FloatMatrix& appearance) {
      auto nearest =
          find_nearest_centers(as_planar_points(appearance), select_rows(model.means, active));
      for (std::int32_t& k : nearest) k = active[k];
      return nearest;
    };
    const IndexList labels = classify(sample.blocks.appearance);
    total_size = static_cast<double>(labels.size());
    for (std::size_t i = 0; i < labels.size(); ++i) {
      ++sizes[labels[i]];
      edge_sizes[labels[i]] += sample.on_edge[i];
    }
    const FloatMatrix& differences = sample.differences;
    FloatMatrix targets = select_columns(sample.blocks.appearance, sample.difference_sources);
    for (std::size_t i = 0; i < targets.rows() * targets.cols(); ++i)
      targets.data()[i] += differences.data()[i];
    const IndexList target_labels = classify(targets);
    for (std::size_t i = 0; i < target_labels.size(); ++i) {
      const std::int32_t a = labels[sample.difference_sources[i]], b = target_labels[i];
      ++pair_counts(a, b);
      if (a == b) continue;
      double norm = 0.0;
      for (std::size_t c = 0; c < differences.rows(); ++c)
        norm += differences(c, i) * differences(c, i);
      gradual_votes(a, b) += norm < kGradualFraction * model.compute_separation(a, b) ? 1 : -1;
    }
  }

  double get_fraction(std::size_t k) const { return sizes[k] / total_size; }

  /// True if class `k` is only the edge between `neighbor` and another of the `active` classes.
  bool is_edge(std::size_t k, std::size_t neighbor, const IndexList& active) const {
    const auto is_opposite = [&](std::size_t other) {
      return other != k &&
             classes.compute_separation(neighbor, other) >
                 classes.compute_separation(neighbor, k) + classes.compute_separation(k, other);
    };
    return get_fraction(k) < kMaxMixedFraction && edge_sizes[k] > kMinEdgeFraction * sizes[k] &&
           std::any_of(active.begin(), active.end(), is_opposite);
  }

  /// True if only noise, position or a gradual change distinguishes two classes.
  bool is_same_phase(std::size_t a, std::size_t b, const Preprocessing& preprocessing) const {
    const double separation = classes.compute_separation(a, b);
    const auto [narrower, wider] = std::minmax(classes.variances[a], classes.variances[b]);
    if (2 * separation < narrower + wider) return true;
    // Noise that falls into the other class is missing from this class's variance.
    if (separation > kMaxPhaseSeparation * (narrower + preprocessing.get_block_semivariance()))
      return false;
    return separation < kMaxNoiseSeparation * preprocessing.semivariance ||
           gradual_votes(a, b) + gradual_votes(b, a) > 0;
  }

  /// True if two classes are similar, and no pairs of nearby blocks show them to be coherent. This
  /// needs no noise estimate, which misses the noise of a small object on a constant background.
  bool is_random_mixture(std::size_t a, std::size_t b) const {
    const Matrix& n = pair_counts;
    const double total = std::max(n(a, a) + n(a, b) + n(b, a) + n(b, b), 1.0);
    const double expected =
        ((n(a, a) + n(a, b)) * (n(a, b) + n(b, b)) + (n(b, a) + n(b, b)) * (n(a, a) + n(b, a))) /
        total;
    // A small object has few pairs, so the count may be lower by twice its standard error.
    return n(a, b) + n(b, a) >= kMinMixing * (expected - 2 * std::sqrt(expected)) &&
           classes.compute_separation(a, b) <
               kMaxPhaseSeparation * std::max(classes.variances[a], classes.variances[b]);
  }

  const ClassModel& classes;
  double total_size;
  std::vector<double> sizes;
  std::vector<double> edge_sizes;
  Matrix pair_counts;    ///< The count of local differences from class to class.
  Matrix gradual_votes;  ///< The count of gradual minus abrupt differences from class to class.
};

/// Why a class is redundant, the strongest reason first.
enum class Redundancy { mixed, same_phase, none };

/// Merges one `active` class whose redundancy is stronger than `limit` into another, and returns
/// it. A small class that explains less variance than `gain` counts as mixed: it then consists of
/// a thin line's blocks, in which most pixels are background.
std::optional<std::int32_t> release_class(ClassModel& classes, IndexList& active,
                                          const ClassAdjacency& adjacency,
                                          const Preprocessing& preprocessing, double gain,
                                          double max_separation, Redundancy limit) {
  std::tuple best(limit, 0.0, 0, 0);
  for (const std::int32_t a : active) {
    for (const std::int32_t b : active) {
      if (a == b || !classes.has_cluster(a) || !classes.has_cluster(b)) continue;
      if (adjacency.sizes[a] > adjacency.sizes[b]) continue;
      const double separation = classes.compute_separation(a, b),
                   fraction = adjacency.get_fraction(a);
      if ((fraction < kMaxMixedFraction && fraction * separation < gain) ||
          adjacency.is_edge(a, b, active)) {
        best = std::min(best, {Redundancy::mixed, separation, a, b});
      } else if (separation < max_separation && adjacency.is_same_phase(a, b, preprocessing)) {
        best = std::min(best, {Redundancy::same_phase, separation, a, b});
      }
    }
  }
  const auto [redundancy, separation, source, target] = best;
  if (redundancy == limit) return std::nullopt;
  const double size = redundancy == Redundancy::same_phase ? adjacency.sizes[source] : 0.0;
  classes.merge(target, source, size / std::max(size + adjacency.sizes[target], 1.0));
  active.erase(std::find(active.begin(), active.end(), source));
  return source;
}

}  // namespace

std::size_t count_coherent_classes(ClassModel classes, const BlockSample& sample) {
  for (IndexList active = linalg::make_index_range(classes.size());;) {
    const ClassAdjacency adjacency(classes, active, sample);
    std::tuple closest(HUGE_VAL, 0, 0);
    for (const std::int32_t a : active) {
      for (const std::int32_t b : active) {
        if (a < b && adjacency.is_random_mixture(a, b))
          closest = std::min(closest, {classes.compute_separation(a, b), a, b});
      }
    }
    const auto [separation, target, source] = closest;
    if (separation == HUGE_VAL) return active.size();
    const double size = adjacency.sizes[source];
    classes.merge(target, source, size / std::max(size + adjacency.sizes[target], 1.0));
    active.erase(std::find(active.begin(), active.end(), source));
  }
}

std::size_t add_rare_classes(ClassModel& classes, std::size_t class_count,
                             const BlockSample& sample, const PatchList& patches,
                             const ReplacementLimits& limits, int threads) {
  const Preprocessing& preprocessing = patches.front()->preprocessing;
  // Pixels are compared with the smallest set of classes that describes the sample.
  ClassModel minimal = classes;
  IndexList active = linalg::make_index_range(classes.size()), phases = active;
  std::optional<ClassAdjacency> adjacency;
  do {
    adjacency.emplace(minimal, phases, sample);
  } while (release_class(minimal, phases, *adjacency, preprocessing, 0.0, limits.max_separation,
                         Redundancy::none));
  const auto is_large = [&](std::int32_t k) {
    return adjacency->get_fraction(k) >= kMaxMixedFraction;
  };
  if (phases.size() >= class_count && std::all_of(phases.begin(), phases.end(), is_large))
    return class_count;

  trim_variances(minimal, phases, sample.blocks.appearance, preprocessing);
  const auto clusters = find_unexplained_clusters(patches, minimal, phases, threads);
  for (const UnexplainedCluster& cluster : clusters) {
    const bool is_missing = classes.size() < class_count;
    const std::optional k =
        release_class(classes, active, {classes, active, sample}, preprocessing,
                      cluster.contrast * cluster.size * limits.pixel_weight, limits.max_separation,
                      is_missing ? Redundancy::same_phase : Redundancy::none);
    if (k) {
      std::copy(cluster.mean.begin(), cluster.mean.end(), classes.means.row(*k));
      classes.variances[*k] = cluster.variance;
    } else if (is_missing) {
      append_row(classes.means, cluster.mean.data());
      classes.variances.push_back(cluster.variance);
    }
  }
  // The new classes get their pixels by their contrast to the others.
  if (active.size() < classes.size())
    trim_variances(classes, active, sample.blocks.appearance, preprocessing);
  return phases.size() + clusters.size();
}

}  // namespace spectralcut::engines::segment
