// Basins are a few pixels wide, so a branch on a label would be mispredicted all the time. The
// loops here write each element unconditionally, and advance their count only if it is to be kept.
#include "labels/basin_watershed.hpp"

#include <cmath>

#include "core/disjoint_sets.hpp"
#include "core/dispatch.hpp"
#include "core/parallel.hpp"
#include "core/radix_sort.hpp"

namespace spectralcut {
namespace {

constexpr Index kMaxCacheSize = 4096;
constexpr Index kMinBandSize = 1 << 16;
constexpr Index kBandsPerWorker = 4;

/// Writes the index of each pixel's highest neighbor, or its own at a maximum. On a plateau it is
/// that of an earlier pixel. `plane_stride` is zero for a 2-D array. It covers the indices [first,
/// end).
SPECTRALCUT_KERNEL void find_parents(const float* elevation, std::int32_t first, std::int32_t end,
                                     std::int32_t row_stride, std::int32_t plane_stride,
                                     std::int32_t* parents) {
#pragma omp simd
  for (std::int32_t i = first; i < end; ++i) {
    float best = elevation[i];
    std::int32_t offset = 0;
    const auto compare_neighbors = [&](std::int32_t stride) SPECTRALCUT_KERNEL_LAMBDA {
      const float later = (elevation + stride)[i];
      offset = later > best ? stride : offset;
      best = later > best ? later : best;
      const float earlier = (elevation - stride)[i];
      offset = earlier >= best ? -stride : offset;
      best = earlier >= best ? earlier : best;
    };
    compare_neighbors(plane_stride);
    compare_neighbors(1);
    compare_neighbors(row_stride);
    parents[i] = i + offset;
  }
}

}  // namespace

template <class Visit>
void BasinWatershed::for_each_band(const Visit& visit) {
  if (bands_.size() == 1) return visit(bands_[0]);
  parallel_for(static_cast<Index>(bands_.size()), threads_,
               [&](Index i, int) { visit(bands_[i]); });
}

/// With `kIsParallel`, no task reads an element that another writes.
template <bool kIsParallel>
void BasinWatershed::label_by_ascent(ArrayView<const float> elevation) {
  const auto row_stride = static_cast<std::int32_t>(elevation.width());
  const auto plane_stride =
      elevation.depth() > 1 ? static_cast<std::int32_t>(elevation.height()) * row_stride : 0;
  const std::int32_t border = std::max(plane_stride, row_stride);
  parents_.resize(elevation.box());
  labels_.resize(elevation.box());
  std::int32_t* parents = parents_.data();
  std::int32_t* labels = labels_.data();
  Index capacity = 0;
  for (const Band& band : bands_) capacity += 3 * band.pixels.size() + 1;
  faces_.resize(make_box_2d(1, capacity));
  Face* next_face = faces_.data();
  for (Band& band : bands_)
    band.faces = std::exchange(next_face, next_face + 3 * band.pixels.size() + 1);

  for_each_band([=](Band& band) {
    const auto [first, end, pixels, faces, unused] = band;
    std::fill(labels + first, labels + end, -1);
    dispatch<find_parents>(elevation.data(), std::max(first, border),
                           std::min(end, static_cast<std::int32_t>(elevation.size()) - border),
                           row_stride, plane_stride, parents);
    const auto skip_parent = [parents, first = first, end = end](std::int32_t i) {
      const std::int32_t parent = parents[i];
      parents[i] = parents[kIsParallel && ((parent < first) | (parent >= end)) ? i : parent];
    };
    // A sweep in each direction leaves nearly every pixel within three steps of its maximum.
    Index count = 0;
    for (const std::int32_t i : pixels) {
      faces[count].later = i;
      count += parents[i] == i;
      skip_parent(i);
    }
    for (const std::int32_t* i = pixels.end(); i-- != pixels.begin();) skip_parent(*i);
    band.count = count;
  });
  maxima_.clear();
  for (const Band& band : bands_) {
    for (const Face* face = band.faces; face < band.faces + band.count; ++face) {
      labels[face->later] = basin_count();
      maxima_.push_back(elevation[face->later]);
    }
  }

  const auto find_root = [=](std::int32_t i) {
    std::int32_t root = parents[parents[parents[i]]];
    while (parents[root] != root) root = parents[root];
    return root;
  };
  if constexpr (kIsParallel) {
    for_each_band([=](const Band& band) {
      for (const std::int32_t i : band.pixels) {
        if (parents[i] != i) labels[i] = labels[find_root(i)];
      }
    });
  }
  for_each_band([=](Band& band) {
    Face* faces = band.faces;
    Index count = 0;
    for (const std::int32_t i : band.pixels) {
      if constexpr (!kIsParallel) labels[i] = labels[parents[i] = find_root(i)];
      const std::int32_t label = labels[i];
      const auto add_face = [&](std::int32_t earlier) {
        faces[count] = {earlier, i};
        count += (labels[earlier] != label) & (labels[earlier] >= 0);
      };
      add_face(i - 1);
      add_face(i - row_stride);
      if (plane_stride > 0) add_face(i - plane_stride);
    }
    band.count = count;
  });
  next_face = faces_.data() + bands_[0].count;
  for (auto band = bands_.begin() + 1; band < bands_.end(); ++band)
    next_face = std::copy_n(band->faces, band->count, next_face);
  faces_.resize(make_box_2d(1, next_face - faces_.data()));
  has_merged_faces_ = false;
}

/// Only the highest face between two basins is their saddle. A direct-mapped cache finds the saddle
/// of a pair. After a collision the pair is listed again, and the lower of its saddles is
/// redundant.
void BasinWatershed::find_saddles(ArrayView<const float> elevation) {
  if (basin_count() < 2) return saddles_.clear();
  const Index cache_size = std::min(Index{16} << find_highest_bit(basin_count()), kMaxCacheSize);
  saddle_cache_.assign(cache_size, 0);
  saddles_.assign(faces_.size() + 1, {0, -1, -1});
  const std::int32_t* labels = labels_.data();
  Saddle* saddles = saddles_.data();
  std::int32_t count = 1;
  for (const auto [earlier, later] : faces_) {
    const std::int32_t label_a = simd_min(labels[earlier], labels[later]);
    const std::int32_t label_b = simd_max(labels[earlier], labels[later]);
    const float height = simd_min(elevation[earlier], elevation[later]);
    const std::uint32_t hash = (static_cast<std::uint32_t>(label_a) * 0x9E3779B9U >> 16) + label_b;
    std::int32_t& index = saddle_cache_[hash & (cache_size - 1)];
    const std::int32_t is_new =
        ((saddles[index].label_a ^ label_a) | (saddles[index].label_b ^ label_b)) != 0;
    saddles[count] = {height, label_a, label_b};
    index += -is_new & (count - index);
    saddles[index].height = simd_max(saddles[index].height, height);
    count += is_new;
  }
  saddles_.resize(count);
  saddles_.erase(saddles_.begin());
  sort_by_key(saddles_, [](const Saddle& saddle) { return -saddle.height; });
}

std::int32_t BasinWatershed::find_basins(ArrayView<const float> elevation, int threads) {
  const Index size = elevation.size();
  threads_ = count_workers(threads, size / kMinBandSize);
  const Index band_size = threads_ == 1 ? size : divide_up(size, kBandsPerWorker * threads_);
  listed_pixels_.resize(elevation.box());
  bands_.resize(divide_up(size, band_size));
  parallel_chunks(size, band_size, threads_, [&](Index first, Index length, int) {
    const auto start = static_cast<std::int32_t>(first),
               end = static_cast<std::int32_t>(first + length);
    std::int32_t* pixels = listed_pixels_.data() + first;
    Index count = 0;
    for (std::int32_t i = start; i < end; ++i) {
      pixels[count] = i;
      count += !std::isnan(elevation[i]);
    }
    bands_[first / band_size] = {start, end, {pixels, make_box_2d(1, count)}};
  });
  threads_ == 1 ? label_by_ascent<false>(elevation) : label_by_ascent<true>(elevation);
  find_saddles(elevation);
  return basin_count();
}

std::int32_t BasinWatershed::find_basins(ArrayView<const float> elevation,
                                         ArrayView<const std::int32_t> pixels) {
  bands_.assign(1, {0, static_cast<std::int32_t>(elevation.size()), pixels});
  label_by_ascent<false>(elevation);
  find_saddles(elevation);
  return basin_count();
}

ArrayView<const BasinWatershed::Face> BasinWatershed::boundary_faces() {
  if (!std::exchange(has_merged_faces_, false)) return faces_;
  const std::int32_t* labels = labels_.data();
  Index count = 0;
  for (const Face face : faces_) {
    faces_[count] = face;
    count += labels[face.earlier] != labels[face.later];
  }
  faces_.resize(make_box_2d(1, count));
  return faces_;
}

const Vector<std::int32_t>& BasinWatershed::merge_basins(
    FunctionRef<bool(std::int32_t, std::int32_t, float)> should_merge) {
  DisjointSets sets(maxima_.size());
  for (const Saddle& saddle : saddles_) {
    const auto [a, b] = std::minmax({sets.find(saddle.label_a), sets.find(saddle.label_b)});
    if (a == b || !should_merge(a, b, std::min(maxima_[a], maxima_[b]) - saddle.height)) continue;
    sets.unite(a, b);
    maxima_[a] = std::max(maxima_[a], maxima_[b]);
  }
  new_labels_ = sets.compute_labels();
  const std::int32_t* new_labels = new_labels_.data();
  std::int32_t new_count = 0;
  for (std::int32_t i = 0; i < basin_count(); ++i) {
    maxima_[new_count] = maxima_[i];
    new_count += new_labels[i] == new_count;
  }
  if (new_count == basin_count()) return new_labels_;
  maxima_.resize(new_count);
  std::int32_t* labels = labels_.data();
  for_each_band([=](const Band& band) {
    for (const std::int32_t i : band.pixels) labels[i] = new_labels[labels[i]];
  });
  has_merged_faces_ = true;
  Index count = 0;
  for (const Saddle saddle : saddles_) {
    saddles_[count] = {saddle.height, new_labels[saddle.label_a], new_labels[saddle.label_b]};
    count += new_labels[saddle.label_a] != new_labels[saddle.label_b];
  }
  saddles_.resize(count);
  return new_labels_;
}

}  // namespace spectralcut
