#include "linalg/kmeans.hpp"

#include <algorithm>
#include <stdexcept>

#include "core/parallel.hpp"
#include "core/random.hpp"

namespace spectralcut::linalg {
namespace {

// Multiplications in one task: about 50 microseconds, which outweighs waking a thread.
constexpr std::size_t kTaskWork = std::size_t{1} << 20;
constexpr std::size_t kMinTaskPoints = 64;
// Labels are compared this many at a time, since few change after the first steps.
constexpr std::size_t kCompareLength = 16;

void copy_point(PlanarPoints points, std::size_t point, float* center) {
  for (std::size_t d = 0; d < points.dims; ++d) center[d] = points.plane(d)[point];
}

/// One run of Lloyd's iteration. Only points that change cluster touch the running sums.
class LloydIteration {
 public:
  LloydIteration(PlanarPoints points, const float* weights, const FloatMatrix& centers, int threads)
      : points_(points),
        weights_(weights),
        threads_(threads),
        centers_(centers),
        sums_(centers.rows(), points.dims),
        masses_(centers.rows(), 0.0),
        member_counts_(centers.rows(), 0),
        labels_(points.count, -1),
        next_labels_(points.count),
        distances_(points.count) {}

  /// Labels every point and returns how many labels changed.
  std::size_t assign_labels() {
    const std::size_t work = std::max<std::size_t>(1, centers_.rows() * points_.dims);
    const std::size_t task = std::max(kMinTaskPoints, kTaskWork / work);
    parallel_chunks(points_.count, task, threads_, [&](Index first, Index count, int) {
      find_nearest_centers(points_.slice(first, count), centers_, &next_labels_[first],
                           &distances_[first]);
    });
    std::size_t changed = 0;
    for (std::size_t first = 0; first < points_.count; first += kCompareLength) {
      const std::size_t last = std::min(first + kCompareLength, points_.count);
      if (last - first == kCompareLength && are_labels_unchanged(first)) continue;
      for (std::size_t i = first; i < last; ++i) {
        if (labels_[i] == next_labels_[i]) continue;
        if (labels_[i] >= 0) accumulate_point(i, labels_[i], -1);
        accumulate_point(i, next_labels_[i], 1);
        ++changed;
      }
    }
    labels_.swap(next_labels_);
    return changed;
  }

  void update_centers() {
    for (std::size_t c = 0; c < centers_.rows(); ++c) {
      if (masses_[c] <= 0.0) continue;
      for (std::size_t d = 0; d < points_.dims; ++d) {
        centers_(c, d) = static_cast<float>(sums_(c, d) / masses_[c]);
      }
    }
  }

  /// Moves the center of each empty cluster onto the point of highest cost. If all points are
  /// finite it keeps that point, so no center moves twice. Returns true if any center moved.
  bool fill_empty_clusters() {
    std::size_t moves = 0;
    for (; moves < member_counts_.size(); ++moves) {
      const auto empty = std::find(member_counts_.begin(), member_counts_.end(), 0);
      if (empty == member_counts_.end()) break;
      std::size_t worst_point = 0;
      for (std::size_t i = 1; i < points_.count; ++i) {
        if (cost(i) > cost(worst_point)) worst_point = i;
      }
      if (cost(worst_point) <= 0.0) break;
      copy_point(points_, worst_point, centers_.row(empty - member_counts_.begin()));
      assign_labels();
    }
    return moves > 0;
  }

  KMeansResult finish() && {
    double inertia = 0.0;
    for (std::size_t i = 0; i < points_.count; ++i) inertia += cost(i);
    return {std::move(centers_), std::move(labels_), inertia};
  }

 private:
  double weight(std::size_t i) const { return weights_ != nullptr ? weights_[i] : 1.0; }
  double cost(std::size_t i) const { return weight(i) * distances_[i]; }

  bool are_labels_unchanged(std::size_t first) const {
    std::int32_t differences = 0;
    for (std::size_t i = first; i < first + kCompareLength; ++i)
      differences |= labels_[i] ^ next_labels_[i];
    return differences == 0;
  }

  void accumulate_point(std::size_t point, std::int32_t cluster, int sign) {
    const double mass = sign * weight(point);
    if (mass == 0.0) return;
    double* sums = sums_.row(cluster);
    for (std::size_t d = 0; d < points_.dims; ++d) sums[d] += mass * points_.plane(d)[point];
    masses_[cluster] += mass;
    member_counts_[cluster] += sign;
  }

  PlanarPoints points_;
  const float* weights_;
  int threads_;
  FloatMatrix centers_;
  Matrix sums_;
  std::vector<double> masses_;
  std::vector<std::int64_t> member_counts_;
  std::vector<std::int32_t> labels_;
  std::vector<std::int32_t> next_labels_;
  std::vector<float> distances_;
};

/// Defaults to about 2 + ln(clusters), as Arthur and Vassilvitskii recommend.
int get_seeding_trials(const KMeansOptions& options) {
  if (options.seeding_trials > 0) return options.seeding_trials;
  int trials = 2;
  for (std::size_t clusters = options.clusters; clusters >= 3; clusters /= 3) ++trials;
  return trials;
}

KMeansResult run_kmeans_once(PlanarPoints points, const float* weights,
                             const KMeansOptions& options, std::uint64_t seed) {
  const std::vector<std::size_t> seeds =
      choose_seed_points(points, weights, options.clusters, seed, get_seeding_trials(options));
  if (seeds.empty()) throw std::invalid_argument("k-means needs a cluster and a point with weight");
  FloatMatrix centers(seeds.size(), points.dims);
  for (std::size_t c = 0; c < seeds.size(); ++c) copy_point(points, seeds[c], centers.row(c));
  return refine_kmeans(points, weights, centers, options);
}

}  // namespace

KMeansResult refine_kmeans(PlanarPoints points, const float* weights, const FloatMatrix& centers,
                           const KMeansOptions& options) {
  LloydIteration lloyd(points, weights, centers, options.threads);
  lloyd.assign_labels();
  for (int iteration = 0; iteration < options.max_iterations; ++iteration) {
    lloyd.update_centers();
    const std::size_t changed = lloyd.assign_labels();
    if (!lloyd.fill_empty_clusters() && changed == 0) break;
  }
  return std::move(lloyd).finish();
}

KMeansResult kmeans(PlanarPoints points, const float* weights, const KMeansOptions& options) {
  Random random(options.seed);
  KMeansResult best = run_kmeans_once(points, weights, options, random.bits());
  for (int restart = 1; restart < options.restarts && best.inertia > 0.0; ++restart) {
    KMeansResult result = run_kmeans_once(points, weights, options, random.bits());
    if (result.inertia < best.inertia) best = std::move(result);
  }
  return best;
}

}  // namespace spectralcut::linalg
