// Thin lines and small objects, whose pixels differ from a class by far more than its noise.
#include "engines/segment/spectral/refinement.hpp"
#include "features/ridge_energy.hpp"
#include "linalg/squared_distance.hpp"

namespace spectralcut::engines::segment {
namespace {

using linalg::squared_distance;

/// High contrast, in variances of a pixel: five standard deviations.
constexpr float kContrastFactor = 25.0F;
/// Nearly the whole appearance range is always high contrast. Extreme values are clamped near it.
constexpr float kMaxContrastThreshold = 90.0F * 90.0F;
/// The pixel variance within a class is at most this multiple of the noise variance in flat areas.
constexpr float kMaxNoiseFactor = 3.0F;
constexpr Index kRadius = 2;
/// A pixel of a line has this many neighbors of its class, and one of an area has at least as many
/// as the corner of a rectangle.
constexpr int kLineNeighbors = 2;
constexpr int kAreaNeighbors = 3;
/// On an edge, the product of the differences to both sides exceeds this fraction of the contrast.
constexpr float kMinRampProduct = 0.02F;
/// A cluster needs this many connected pixels, and they must be this fraction of all its pixels.
constexpr double kMinClusterSize = 6;
constexpr double kMinConnectedFraction = 0.02;
/// The tail of a class lies just beyond its contrast threshold. A cluster must exceed this multiple
/// of the threshold, unless it is a flat area, of which kAreaConnectedFraction is connected.
constexpr float kTailFactor = 2.0F;
constexpr double kAreaConnectedFraction = 0.9;
/// A class whose blocks have less than this fraction of the noise variance is only noise. Its tail
/// consists of isolated pixels, so a cluster of which kObjectConnectedFraction is connected is an
/// object.
constexpr float kNoiseClassVariance = 0.5F;
constexpr double kObjectConnectedFraction = 0.5;
constexpr std::size_t kMaxClusters = 32;
constexpr Index3 kStripShape{16, 32, 2048};

/// The squared distance from the mean of a class of `variance` beyond which contrast is high.
float get_contrast_threshold(float variance, const Preprocessing& preprocessing) {
  // The semivariance includes edges, and the noise estimate may be zero for coarse quantization.
  const float limit = kMaxNoiseFactor * preprocessing.noise_variance;
  const float noise =
      limit > 0 ? std::min(preprocessing.semivariance, limit) : preprocessing.semivariance;
  return std::min(kContrastFactor * (variance + noise + kMinClassVariance), kMaxContrastThreshold);
}

/// The pixels of a box with a margin of kRadius. A `pixel` is a flat index into both.
class Strip {
 public:
  Strip(const PatchReader& patch, const Box& core)
      : core_(core),
        axis_count_(patch.preprocessing.axis_count),
        grid_(patch.read_pixels(core.expanded(make_margin(axis_count_, kRadius)))) {}

  /// Calls `visit(start, first_pixel, nearest, distances)` for each row, with its position in the
  /// image, and each pixel's nearest row of `means` and squared distance from that.
  template <class Visit>
  void for_each_row(const FloatMatrix& means, Visit&& visit) const {
    IndexList nearest(core_.shape[2]);
    std::vector<float> distances(nearest.size());
    for (Index row = 0; row < core_.rows(); ++row) {
      const Index3 start = core_.row_start(row);
      const Index first = grid_.values.box().index_of(start);
      find_nearest_centers(as_planar_points(grid_.values).slice(first, nearest.size()), means,
                           nearest.data(), distances.data());
      visit(start, first, nearest.data(), distances.data());
    }
  }

  bool is_valid(Index pixel) const { return grid_.valid[pixel] != 0; }
  float get_value(Index pixel, int c) const { return grid_.values[c * pixel_count_ + pixel]; }

  float compute_distance(Index pixel, const float* color) const {
    float sum = 0.0F;
    for (int c = 0; c < grid_.values.channel_count(); ++c)
      sum += (get_value(pixel, c) - color[c]) * (get_value(pixel, c) - color[c]);
    return sum;
  }

  /// True if `pixel` belongs to a line or an area of `color` on `background`: `min_neighbors` are
  /// nearer to `color`, and `color` is not an intermediate value of an edge between two others.
  /// An edge cannot end at a pixel for which `is_same_class` is true.
  template <class IsSameClass>
  bool is_connected(Index pixel, const float* color, const float* background, int min_neighbors,
                    IsSameClass is_same_class) const {
    const int channel_count = grid_.values.channel_count();
    const float min_product = kMinRampProduct * squared_distance(color, background, channel_count);
    int neighbor_count = 0;
    for (int d = 0; d < kDirectionCount[axis_count_]; ++d) {
      const Index offset = Box{{}, grid_.values.shape()}.index_of(kDirections[d]);
      for (const Index i : {pixel - offset, pixel + offset})
        neighbor_count +=
            is_valid(i) && compute_distance(i, color) < compute_distance(i, background);
      const Index before = pixel - kRadius * offset, after = pixel + kRadius * offset;
      float product = 0.0F;
      for (int c = 0; c < channel_count; ++c)
        product += (get_value(after, c) - color[c]) * (color[c] - get_value(before, c));
      if (product > min_product && is_valid(before) && is_valid(after) &&
          std::min(compute_distance(before, color), compute_distance(after, color)) >
              4 * min_product &&
          !is_same_class(before) && !is_same_class(after))
        return false;
    }
    return neighbor_count >= min_neighbors;
  }

  /// True if no row of `means` is nearer to `pixel` than row `k`.
  bool is_nearest(Index pixel, const FloatMatrix& means, std::size_t k) const {
    const float distance = compute_distance(pixel, means.row(k));
    for (std::size_t other = 0; other < means.rows(); ++other) {
      if (compute_distance(pixel, means.row(other)) < distance) return false;
    }
    return true;
  }

 private:
  Box core_;
  int axis_count_;
  AppearanceGrid grid_;
  Index pixel_count_ = grid_.valid.size();
};

using ClusterList = std::vector<UnexplainedCluster>;

/// Merges `other` into the first cluster that is less than half as far from it as from any class.
void add_cluster(ClusterList& clusters, const UnexplainedCluster& other) {
  for (auto& [mean, variance, contrast, size, total_size] : clusters) {
    const float distance = squared_distance(other.mean.data(), mean.data(), mean.size());
    if (4 * distance >= contrast) continue;
    total_size += other.total_size;
    size += other.size;
    const auto weight = static_cast<float>(other.size / std::max(size, 1.0));
    variance += weight * ((1 - weight) * distance + other.variance - variance);
    contrast += weight * (other.contrast - contrast);
    for (std::size_t c = 0; c < mean.size(); ++c) mean[c] += weight * (other.mean[c] - mean[c]);
    return;
  }
  if (clusters.size() < kMaxClusters) clusters.push_back(other);
}

/// Omits the pixels near a face at which `patch` was cropped, where an edge resembles an object.
Box get_interior(const TiledPatch& patch) {
  Box box = patch.pixels;
  for (int axis = 0; axis < 3; ++axis) {
    if (box.shape[axis] <= 2 * kRadius) continue;
    if (box.end(axis) < patch.extent[axis]) box.shape[axis] -= kRadius;
    if (box.first[axis] > 0) box.first[axis] += kRadius, box.shape[axis] -= kRadius;
  }
  return box;
}

ClusterList cluster_pixels(const PatchList& patches, const FloatMatrix& means,
                           const std::vector<float>& thresholds, int threads) {
  std::vector<std::pair<const PatchReader*, Box>> strips;
  for (const TiledPatch* patch : patches) {
    for (const Box& box : split_box_aligned(get_interior(*patch), kStripShape))
      strips.emplace_back(patch, box);
  }
  std::vector<ClusterList> partials(strips.size());
  parallel_for(static_cast<Index>(strips.size()), threads, [&](Index task, int) {
    const Strip strip(*strips[task].first, strips[task].second);
    UnexplainedCluster pixel{std::vector<float>(means.cols()), 0.0F, 0.0F, 0.0, 1.0};
    strip.for_each_row(means, [&](const Index3&, Index first, auto* nearest, auto* distances) {
      for (Index x = 0, width = strips[task].second.shape[2]; x < width; ++x) {
        if (distances[x] <= thresholds[nearest[x]] || !strip.is_valid(first + x)) continue;
        for (int c = 0; c < static_cast<int>(means.cols()); ++c)
          pixel.mean[c] = strip.get_value(first + x, c);
        pixel.contrast = distances[x];
        pixel.size = strip.is_connected(first + x, pixel.mean.data(), means.row(nearest[x]),
                                        kLineNeighbors, [](Index) { return false; });
        add_cluster(partials[task], pixel);
      }
    });
  });
  ClusterList clusters;
  for (const ClusterList& partial : partials) {
    for (const UnexplainedCluster& cluster : partial) add_cluster(clusters, cluster);
  }
  return clusters;
}

}  // namespace

void trim_variances(ClassModel& classes, const IndexList& active_classes,
                    const FloatMatrix& appearance, const Preprocessing& preprocessing) {
  IndexList nearest(appearance.cols());
  std::vector<float> distances(nearest.size());
  find_nearest_centers(as_planar_points(appearance), select_rows(classes.means, active_classes),
                       nearest.data(), distances.data());
  for (std::int32_t k = 0; k < static_cast<std::int32_t>(active_classes.size()); ++k) {
    float& variance = classes.variances[active_classes[k]];
    const float threshold = get_contrast_threshold(variance, preprocessing);
    float sum = 0.0F, count = 0.0F;
    for (std::size_t i = 0; i < nearest.size(); ++i) {
      if (nearest[i] == k && distances[i] <= threshold) sum += distances[i], ++count;
    }
    if (count > 0) variance = std::min(variance, sum / count);
  }
}

ClusterList find_unexplained_clusters(const PatchList& patches, const ClassModel& classes,
                                      const IndexList& active_classes, int threads) {
  const Preprocessing& preprocessing = patches.front()->preprocessing;
  FloatMatrix means = select_rows(classes.means, active_classes);
  std::vector<float> thresholds;
  for (const std::int32_t k : active_classes)
    thresholds.push_back(get_contrast_threshold(classes.variances[k], preprocessing));
  ClusterList candidates = cluster_pixels(patches, means, thresholds, threads), accepted;
  std::stable_sort(candidates.begin(), candidates.end(),
                   [](auto& a, auto& b) { return a.size * a.contrast > b.size * b.contrast; });
  for (const UnexplainedCluster& cluster : candidates) {
    if (cluster.size < std::max(kMinClusterSize, kMinConnectedFraction * cluster.total_size))
      continue;
    const bool is_flat_area = cluster.variance <= preprocessing.noise_variance &&
                              cluster.size > kAreaConnectedFraction * cluster.total_size;
    bool is_tail = false;
    for (std::size_t k = 0; k < thresholds.size() && !is_flat_area; ++k) {
      if (k < active_classes.size() &&
          classes.variances[active_classes[k]] <
              kNoiseClassVariance * preprocessing.noise_variance &&
          cluster.size > kObjectConnectedFraction * cluster.total_size)
        continue;
      is_tail |= squared_distance(cluster.mean.data(), means.row(k), means.cols()) <
                 kTailFactor * thresholds[k];
    }
    if (is_tail) continue;
    accepted.push_back(cluster);
    thresholds.push_back(get_contrast_threshold(cluster.variance, preprocessing));
    append_row(means, cluster.mean.data());
  }
  return accepted;
}

void reassign_high_contrast_pixels(const PatchReader& patch, const ClassModel& classes,
                                   bool to_any_class, const Box& core,
                                   ArrayView<std::uint8_t> labels, int threads) {
  std::vector<float> thresholds = classes.variances;
  for (float& threshold : thresholds)
    threshold = get_contrast_threshold(threshold, patch.preprocessing);
  const FloatMatrix& means = classes.means;
  // The squared distance between two means if a pixel may move between them, and otherwise zero.
  FloatMatrix separations(classes.size(), classes.size());
  std::vector<std::uint8_t> is_rare(classes.size());
  bool can_move = false;
  for (std::size_t target = 0; target < classes.size(); ++target) {
    is_rare[target] = !classes.has_cluster(target);
    for (std::size_t source = 0; source < classes.size(); ++source) {
      const float distance = squared_distance(means.row(source), means.row(target), means.cols());
      if (distance <= thresholds[source] || !(to_any_class || is_rare[target])) continue;
      separations(source, target) = distance;
      can_move = true;
    }
  }
  if (!can_move) return;
  const Vector<Box> strips = split_box_aligned(core, kStripShape);
  parallel_for(static_cast<Index>(strips.size()), threads, [&](Index task, int) {
    const Strip strip(patch, strips[task]);
    strip.for_each_row(means, [&](const Index3& start, Index first, auto* nearest,
                                  auto* distances) {
      std::uint8_t* row = labels.at(start);
      for (Index x = 0, width = strips[task].shape[2]; x < width; ++x) {
        const std::int32_t source = row[x], target = nearest[x];
        if (source == target || source == kInvalid || distances[x] >= separations(source, target))
          continue;
        const bool has_contrast =
            strip.compute_distance(first + x, means.row(source)) - distances[x] >
            thresholds[source];
        // A class without a cluster gets pixels only here, so it also needs those that its own
        // noise has moved towards `source`. Their neighbors make up for the lower contrast.
        if (!has_contrast && !is_rare[target]) continue;
        const auto is_target = [&](Index i) { return strip.is_nearest(i, means, target); };
        if ((has_contrast && !patch.preprocessing.refine) ||
            strip.is_connected(first + x, means.row(target), means.row(source),
                               has_contrast ? kLineNeighbors : kAreaNeighbors, is_target))
          row[x] = static_cast<std::uint8_t>(target);
      }
    });
  });
}

}  // namespace spectralcut::engines::segment
