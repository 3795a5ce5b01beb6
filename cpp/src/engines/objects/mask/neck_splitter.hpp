// The watershed of a blob's distance transform. It runs on blocks whose size follows that of the
// objects, so that large objects cost no more than small ones.
#pragma once

#include "filters/distance.hpp"
#include "labels/basin_watershed.hpp"
#include "labels/blobs.hpp"

namespace spectralcut::engines::objects {

/// A blob that may hold several objects. Lengths are physical.
struct Clump {
  const Blobs& blobs;
  const RunGroups::Member* first_run;
  const RunGroups::Member* end_run;
  BlobShape shape;
  double radius;  ///< Of the objects that it is expected to hold.
};

/// An instance reuses its buffers between clumps.
class alignas(64) NeckSplitter {
 public:
  /// Returns false if the clump is one object. Otherwise appends the parts of its runs to
  /// `fragments`, labeled by object, and writes the index of each run's first to `first_fragments`.
  bool split(const Clump& clump, int threads, Vector<Run>& fragments,
             std::int32_t* first_fragments);

 private:
  void choose_blocks(const Clump& clump);
  /// Divides the runs of `clump` into bands that share no block, for a parallel loop.
  Vector<Clump> split_into_bands(const Clump& clump, int threads) const;
  /// Calls `visit(block, run_index, first, end)` for the pixels of each run in each block.
  template <class Visit>
  void for_each_block(const Clump& clump, Visit&& visit) const;
  void compute_elevation(double radius, int threads);
  void merge_basins(double radius, int threads);
  /// Appends the parts of the runs of `clump` in each basin, as `split` does.
  void append_fragments(const Clump& clump, Vector<Run>& fragments,
                        std::int32_t* first_fragments) const;

  GridGeometry geometry_{};
  Index3 block_shape_{};
  Array<float> coverage_;  ///< The clump's pixels in each block, with an empty border.
  Array<float> elevation_;
  Array<float> scratch_;
  DistanceTransform distance_transform_;
  BasinWatershed watershed_;
};

}  // namespace spectralcut::engines::objects
