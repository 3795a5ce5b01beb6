#pragma once

#include <array>

#include "engines/objects/model/network.hpp"
#include "image/tiles.hpp"
#include "labels/runs.hpp"

namespace spectralcut::engines::objects {

/// A region above its best threshold. Intensities are those of the search's projection.
struct Candidate {
  int level = 0;
  Box box;                ///< In the coordinates of its pyramid level.
  Index first_row = 0;    ///< Of its mask in `Candidates::masks`.
  float pixel_count = 0;  ///< In pixels of the image.
  float diameter = 0;     ///< Of the disk or ball of that size, in physical units.
  float threshold = 0;
  float background = 0;
  float height = 0;            ///< The mean intensity above `background`.
  float deviation = 0;         ///< Of the intensity.
  float score = 0;             ///< First the local score, and in the end the score in context.
  bool is_blob_basin = false;  ///< The watershed of the blob response has this region.
  bool is_distance_basin = false;
  std::array<float, kFeatureCount> features{};
};

/// The pixels of the image that a candidate shares with `other`.
struct Overlap {
  std::int32_t other;
  float pixel_count;
};

/// A local maximum, which may be an object that is too small for its level.
struct Peak {
  Index3 position;
  float contrast;
};

/// Candidates from the coarsest level to the finest.
struct Candidates {
  const Candidate& operator[](Index index) const { return items[index]; }
  std::int32_t size() const { return static_cast<std::int32_t>(items.size()); }

  /// Calls `visit(position, length)` for each run of the mask of `candidate`.
  template <class Visit>
  void for_each_run(const Candidate& candidate, Visit&& visit) const {
    Index row = candidate.first_row;
    for_each_row(candidate.box, [&](const Index3& start) {
      for (const Run *run = masks.row(row), *end = masks.row(++row); run < end; ++run)
        visit(Index3{start[0], start[1], run->first}, Index{run->length()});
    });
  }

  /// Valid after `find_overlaps`.
  ArrayView<const Overlap> get_overlaps(Index index) const {
    return {overlaps.data() + overlap_starts[index],
            make_box_2d(1, overlap_starts[index + 1] - overlap_starts[index])};
  }

  Vector<Candidate> items;
  Runs masks;  ///< The rows of each candidate's box, with the columns of its level.
  Vector<Overlap> overlaps;
  Vector<Index> overlap_starts;
};

}  // namespace spectralcut::engines::objects
