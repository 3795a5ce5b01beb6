#pragma once

#include <cstdint>

#include "core/memory_pool.hpp"
#include "image/array.hpp"

namespace spectralcut {

/// The watershed by steepest ascent, with one basin for each local maximum. An instance reuses its
/// buffers between calls.
class BasinWatershed {
 public:
  /// The indices of two pixels that share a face and lie in different basins.
  struct Face {
    std::int32_t earlier;
    std::int32_t later;
  };

  /// NaN pixels of `elevation` belong to no basin. Its border must be NaN: the first and last row
  /// and column, and in a volume also the first and last plane. Returns the number of basins.
  /// `merge_basins` then uses `threads` too.
  std::int32_t find_basins(ArrayView<const float> elevation, int threads = 1);

  /// The same, given the ascending indices of all `pixels` that are not NaN. They must stay valid
  /// during `merge_basins`. The other pixels take almost no time.
  std::int32_t find_basins(ArrayView<const float> elevation, ArrayView<const std::int32_t> pixels);

  /// Visits the saddles between adjacent basins in descending height. Merges two basins into the
  /// lower label if `should_merge(label_a, label_b, prominence)`, where `prominence` is the lower
  /// maximum minus the saddle height. Returns the map from old to new labels.
  const Vector<std::int32_t>& merge_basins(
      FunctionRef<bool(std::int32_t, std::int32_t, float)> should_merge);

  /// The basin of each pixel, from 0 in the order of the first maxima, or -1 where it is NaN.
  ArrayView<const std::int32_t> labels() const { return labels_; }
  /// The highest elevation in each basin.
  const Vector<float>& maxima() const { return maxima_; }
  std::int32_t basin_count() const { return static_cast<std::int32_t>(maxima_.size()); }
  ArrayView<const Face> boundary_faces();

 private:
  struct Saddle {
    float height;
    std::int32_t label_a;
    std::int32_t label_b;
  };

  /// The `pixels` that are not NaN among the indices [first, end). Each band is one task.
  struct Band {
    std::int32_t first;
    std::int32_t end;
    ArrayView<const std::int32_t> pixels;
    Face* faces = nullptr;
    Index count = 0;  ///< The entries of `faces`: first maxima, and later faces.
  };

  template <class Visit>
  void for_each_band(const Visit& visit);
  template <bool kIsParallel>
  void label_by_ascent(ArrayView<const float> elevation);
  void find_saddles(ArrayView<const float> elevation);

  Vector<Band> bands_;
  int threads_ = 1;
  Array<std::int32_t> listed_pixels_;
  Array<std::int32_t> parents_;
  Array<std::int32_t> labels_;
  Array<Face> faces_;
  bool has_merged_faces_ = false;  ///< Some of `faces_` lie within one basin.
  Vector<float> maxima_;
  Vector<Saddle> saddles_;
  Vector<std::int32_t> saddle_cache_;
  Vector<std::int32_t> new_labels_;
};

}  // namespace spectralcut
