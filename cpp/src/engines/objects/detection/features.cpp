#include "engines/objects/detection/features.hpp"

#include <cmath>
#include <cstring>

#include "core/dispatch.hpp"
#include "core/vector_math.hpp"

namespace spectralcut::engines::objects {
namespace {

/// The sizes of a candidate in pixels of its level, in 2-D and in 3-D. Other levels serve the rest.
constexpr std::array<float, 2> kMinSize{5, 10};
constexpr std::array<float, 2> kMaxSize{3000, 20000};
/// A threshold is skipped unless it leaves at most this fraction of the pixels of the one before.
constexpr float kMaxSizeRatio = 0.92F;

/// Values that follow the sums in the input of `compute_features`.
enum RegionValue {
  kFloor = kRegionTermCount,
  kPeak,
  kThreshold,
  kProminence,
  kSaddle,
  kIsolation,
  kRegionSize,
  kValueCount
};

/// Coordinates are relative to the region's peak, so that float sums stay exact.
struct RegionFrame {
  PixelPosition origin;
  float floor;
  float scale;
};

/// Each term from kPixelCount on is the product of two factors. A factor is the sum of these four
/// rows, times 1, x, y and z.
constexpr float kFactors[2][4][kRegionTermCount - kPixelCount] = {
    {{1}, {0, 1, 0, 1, 1}, {0, 0, 1, 0, 0, 1}, {0, 0, 0, 0, 0, 0, 0, 0, 1, 1, 1, 1}},
    {{1, 1, 1, 0, 0, 0, 0, 0, 1},
     {0, 0, 0, 1, 0, 0, 0, 0, 0, 1},
     {0, 0, 0, 0, 1, 1, 0, 0, 0, 0, 1},
     {0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 1}}};

template <bool kIsVolume>
SPECTRALCUT_KERNEL void sum_pixels(const Tile& tile, const Partition& partition,
                                   const RegionFrame* frames, CandidateSums* sums) {
  constexpr int kMomentCount = kIsVolume ? 16 : 8;
  const PixelTerms* all_terms = tile.terms.data();
  const PixelPosition* positions = tile.positions.data();
  for (const auto [index, key] : partition.pixels) {
    float* SPECTRALCUT_RESTRICT own = sums[key].values;
    const float* SPECTRALCUT_RESTRICT terms = all_terms[index].values;
    const PixelPosition& origin = frames[static_cast<std::uint32_t>(key) / kThresholdCount].origin;
    const float x = positions[index].x - origin.x;
    const float y = positions[index].y - origin.y;
    const float z = positions[index].z - origin.z;
    SPECTRALCUT_LANES(kTermCount)
    for (int k = 0; k < kTermCount; ++k) own[k] += terms[k];
    const auto get_factor = [&](int factor, int k) SPECTRALCUT_KERNEL_LAMBDA {
      const auto& rows = kFactors[factor];
      const float in_plane = rows[0][k] + rows[1][k] * x + rows[2][k] * y;
      return kIsVolume ? in_plane + rows[3][k] * z : in_plane;
    };
    SPECTRALCUT_LANES(kMomentCount)
    for (int k = 0; k < kMomentCount; ++k)
      own[kPixelCount + k] += get_factor(0, k) * get_factor(1, k);
  }
}

/// A face between two regions belongs to the boundary of both, although the terms of its darker
/// pixel have subtracted it.
SPECTRALCUT_KERNEL void sum_boundary_faces(const Tile& tile, const Partition& partition,
                                           const RegionFrame* frames, CandidateSums* sums) {
  const std::int32_t* keys = partition.keys.data();
  for (const auto [earlier, later] : partition.boundary_faces) {
    if ((keys[earlier] | keys[later]) < kThresholdCount) continue;
    const float* SPECTRALCUT_RESTRICT a = tile.boundary_terms[earlier].values;
    const float* SPECTRALCUT_RESTRICT b = tile.boundary_terms[later].values;
    const std::int32_t is_later_darker = b[kEdgeIntensity] < a[kEdgeIntensity];
    float* SPECTRALCUT_RESTRICT darker =
        sums[keys[earlier + (-is_later_darker & (later - earlier))]].values;
    SPECTRALCUT_LANES(kBoundaryTermCount)
    for (int k = 0; k < kBoundaryTermCount; ++k) darker[k] += a[k] + b[k];
    const float mean = (a[kEdgeIntensity] + b[kEdgeIntensity]) / 2;
    const float lower = simd_min(a[kEdgeIntensity], b[kEdgeIntensity]);
    for (const std::uint32_t key : {keys[earlier], keys[later]}) {
      const std::uint32_t region = key / kThresholdCount;
      const auto steps =
          static_cast<std::int32_t>((lower - frames[region].floor) * frames[region].scale);
      float* cut =
          sums[region * kThresholdCount + std::clamp(steps, 0, kThresholdCount - 1)].values;
      cut[kCutFaceCount] += 1;
      cut[kCutIntensity] += mean;
    }
  }
}

/// Adds the sums of each threshold to those of the lower ones.
SPECTRALCUT_KERNEL void sum_thresholds(Index region_count, CandidateSums* sums) {
  for (Index key = kThresholdCount * region_count - 1; key > kThresholdCount; --key) {
    if (key % kThresholdCount == 0) continue;
    SPECTRALCUT_LANES(kRegionTermCount)
    for (int k = 0; k < kRegionTermCount; ++k) sums[key - 1].values[k] += sums[key].values[k];
  }
}

/// Nearly the identity for small values, and bounded.
SPECTRALCUT_KERNEL float squash(float x) { return x / (1 + 0.5F * std::abs(x)); }

SPECTRALCUT_KERNEL float log_ratio(float a, float b) {
  return fast_log(simd_min(simd_max(a / b, 1e-3F), 1e3F));
}

template <int kAxisCount>
SPECTRALCUT_KERNEL void compute_features(const float (*SPECTRALCUT_RESTRICT values)[kBatchSize],
                                         LevelStatistics tile, Elevation elevation,
                                         float (*SPECTRALCUT_RESTRICT features)[kBatchSize]) {
  constexpr bool kIsVolume = kAxisCount == 3;
  const float is_intensity = elevation == Elevation::intensity;
  const float is_distance = elevation == Elevation::distance;
#pragma omp simd
  for (Index j = 0; j < kBatchSize; ++j) {
    const float size = values[kPixelCount][j];
    const float faces = simd_max(values[kFaceCount][j], 1.0F);
    const float surface = faces + values[kBorderFaceCount][j];
    const auto inside = [&](int k) SPECTRALCUT_KERNEL_LAMBDA { return values[k][j] / size; };
    const auto edge = [&](int k) SPECTRALCUT_KERNEL_LAMBDA { return values[k][j] / faces; };
    const auto deviation = [](float squares, float mean) SPECTRALCUT_KERNEL_LAMBDA {
      return std::sqrt(simd_max(squares - mean * mean, 0.0F));
    };
    const auto covariance = [&](int product, int a, int b) SPECTRALCUT_KERNEL_LAMBDA {
      return inside(product) - inside(a) * inside(b) + (a == b ? 1.0F / 12 : 0);
    };
    const float xx = covariance(kSumXX, kSumX, kSumX);
    const float xy = covariance(kSumXY, kSumX, kSumY);
    const float yy = covariance(kSumYY, kSumY, kSumY);
    const float zx = covariance(kSumZX, kSumZ, kSumX);
    const float zy = covariance(kSumZY, kSumZ, kSumY);
    const float zz = covariance(kSumZZ, kSumZ, kSumZ);
    const float plane = simd_max(xx * yy - xy * xy, 1e-3F);
    const float solid = zz * plane - zy * (zy * xx - xy * zx) + zx * (zy * xy - yy * zx);
    const float ellipse =
        kIsVolume ? 46.83F * std::sqrt(simd_max(solid, 1e-4F)) : 12.566F * std::sqrt(plane);
    const float log_radius = fast_log(size / (kIsVolume ? 4.189F : 3.1416F)) / kAxisCount;
    const float radius = fast_exp(log_radius);
    const float ball_faces = kIsVolume ? 18.85F * radius * radius : 8 * radius;

    const float mean = inside(kIntensity);
    const float background = edge(kEdgeMinimum);
    const float height = simd_max(mean - background, tile.noise / 4);
    const float gradient = simd_max(edge(kEdgeGradient), height / 100);
    const float cut_faces = values[kCutFaceCount][j];
    const float threshold = values[kThreshold][j];
    const auto relative = [&](float x) SPECTRALCUT_KERNEL_LAMBDA { return squash(x / height); };

    int next = 0;
    const auto add = [&](float x) SPECTRALCUT_KERNEL_LAMBDA { features[next++][j] = x; };
    add(log_radius);
    add(std::sqrt(simd_max(1.005F - size / ellipse, 0.0F)));
    add(std::sqrt(simd_max(fast_log((xx + yy) / (2 * std::sqrt(plane))), 0.0F)));
    add(cut_faces / surface);
    add(log_ratio(gradient, height));
    add(log_ratio(inside(kRoughness), height));
    add(is_intensity);
    add(log_ratio(surface, ball_faces));
    add(log_ratio(size, surface));
    add(std::sqrt(values[kBorderFaceCount][j] / surface));
    add(std::sqrt(cut_faces / ball_faces));
    add(kIsVolume);
    add(is_distance);
    add(relative(mean - edge(kEdgeIntensity)));
    add(squash(deviation(edge(kEdgeGradientSquared), gradient) / gradient));
    add(relative(deviation(edge(kEdgeIntensitySquared), edge(kEdgeIntensity))));
    add(relative(deviation(inside(kIntensitySquared), mean)));
    add(log_ratio(inside(kGradient), gradient));
    add(squash(edge(kFlux) / gradient));
    add(relative(4 * edge(kCoarseFlux)));
    add(relative(edge(kEdgeMaximum) - mean));
    add(relative(4 * edge(kEdgeRidge)));
    add(relative(values[kPeak][j] - mean));
    add(relative(background - values[kFloor][j]));
    add(log_ratio(height, tile.roughness));
    add(log_ratio(gradient, tile.median_gradient));
    add(log_ratio(gradient, tile.high_gradient));
    add(relative(mean));
    add(relative(background));
    add(relative(mean - tile.high));
    add(relative(background - tile.low));
    add(log_ratio(height, tile.range));
    const float prominence = values[kProminence][j];
    add(squash(prominence / (is_distance > 0 ? radius : height)));
    add(prominence * is_intensity > 0 ? relative(values[kSaddle][j] - threshold) : 1);
    add(cut_faces > 0 ? relative(values[kCutIntensity][j] / simd_max(cut_faces, 1.0F) - background)
                      : 0);
    add(relative(mean - inside(kWideMean)));
    add(log_ratio(inside(kRoughness), tile.roughness));
    add(size / values[kRegionSize][j]);
    add(relative(threshold - background));
    add(relative(edge(kEdgeIntensity) - background));
    add(std::sqrt(simd_max(values[kIsolation][j], 0.0F)));
    add(relative(values[kPeak][j] - edge(kEdgeMaximum)));
  }
}

}  // namespace

void FeatureExtractor::for_each_batch(const Tile& tile, const Partition& partition,
                                      FunctionRef<void(const FeatureBatch&)> visit) {
  const bool is_volume = tile.axis_count == 3;
  Vector<RegionFrame> frames(partition.regions.size(), RegionFrame{});
  for (std::size_t i = 1; i < frames.size(); ++i) {
    const Region& region = partition.regions[i];
    frames[i] = {tile.positions[region.peak_index], region.floor,
                 1 / (kThresholdStep * (region.peak - region.floor))};
  }
  const auto region_count = static_cast<Index>(frames.size());
  sums_.resize(make_box_2d(region_count, kThresholdCount));
  std::memset(sums_.data(), 0, sums_.size() * sizeof(CandidateSums));
  is_volume ? dispatch<sum_pixels<true>>(tile, partition, frames.data(), sums_.data())
            : dispatch<sum_pixels<false>>(tile, partition, frames.data(), sums_.data());
  dispatch<sum_boundary_faces>(tile, partition, frames.data(), sums_.data());
  dispatch<sum_thresholds>(region_count, sums_.data());

  alignas(64) float values[kValueCount][kBatchSize]{};
  FeatureBatch batch;
  const auto flush = [&] {
    const auto& statistics = tile.statistics;
    is_volume
        ? dispatch<compute_features<3>>(values, statistics, partition.elevation, batch.features)
        : dispatch<compute_features<2>>(values, statistics, partition.elevation, batch.features);
    visit(batch);
    batch.count = 0;
  };
  for (Index index = 1; index < region_count; ++index) {
    const Region& region = partition.regions[index];
    const CandidateSums* sums = sums_.row(index);
    float previous_size = HUGE_VALF;
    for (int k = 0; k < kThresholdCount; ++k) {
      const float size = sums[k].values[kPixelCount];
      if (size < kMinSize[is_volume] || size > kMaxSize[is_volume] ||
          size > kMaxSizeRatio * previous_size)
        continue;
      previous_size = size;
      const Index j = batch.count++;
      batch.keys[j] = static_cast<std::int32_t>(kThresholdCount * index) + k;
      for (int term = 0; term <= kSumZZ; ++term) values[term][j] = sums[k].values[term];
      values[kFloor][j] = region.floor;
      values[kPeak][j] = region.peak;
      values[kThreshold][j] = region.get_threshold(k);
      values[kProminence][j] = region.prominence;
      values[kSaddle][j] = region.saddle;
      values[kIsolation][j] = region.isolation;
      values[kRegionSize][j] = static_cast<float>(region.pixel_count);
      if (batch.count == kBatchSize) flush();
    }
  }
  if (batch.count > 0) flush();
}

}  // namespace spectralcut::engines::objects
