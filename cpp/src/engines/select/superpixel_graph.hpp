// The state of `select` that does not depend on the seeds, which `refine` reuses. A block is the
// square of factor x factor source pixels that becomes one pixel at the working resolution.
#pragma once

#include <optional>
#include <vector>

#include "engines/select/grid_energy.hpp"
#include "engines/select/hints.hpp"
#include "graph/laplacian_solver.hpp"
#include "graph/shortest_paths.hpp"
#include "labels/runs.hpp"

namespace spectralcut::engines::select {

// These have one entry for each superpixel.
using NodeValues = std::vector<float>;
using NodeFlags = std::vector<std::uint8_t>;

/// The area and the centroid are in blocks.
struct Superpixel {
  float area = 0;
  float y = 0;
  float x = 0;
  float variance = 0;          ///< The color variance, summed over the channels.
  CodewordValues histogram{};  ///< The number of blocks with each codeword.
};

struct SuperpixelGraph {
  Box window;      ///< The area of the source image that is analyzed.
  ImageView view;  ///< The source image, cropped to `window`.
  AppearanceScale scale;
  Index factor = 1;
  linalg::FloatMatrix codebook;
  Array<std::uint8_t> codewords;  ///< The row of `codebook` for each block.
  Array<Capacity> block_edges;

  Array<std::int32_t> labels;  ///< The superpixel of each block, or kNoSuperpixel.
  Runs runs;                   ///< The same labels as runs.
  std::vector<Superpixel> superpixels;
  float mean_area = 0;
  linalg::FloatMatrix mean_colors;  ///< One row for each superpixel.
  std::vector<Point> image_border;  ///< The first and last valid block of each row and column.

  LaplacianSolver laplacian;
  ShortestPaths spatial_paths;   ///< Edge lengths are centroid distances, in superpixel widths.
  ShortestPaths geodesic_paths;  ///< Edge lengths grow with the scale of the merge.

  SuperpixelGraph(const ImageView& image, const Box& area, int threads);

  /// Returns the block that contains `pixel`, which must lie in `window`.
  Point to_block(Point pixel) const {
    const auto size = static_cast<std::int32_t>(factor);
    return {static_cast<std::int32_t>(pixel.row - window.first[1]) / size,
            static_cast<std::int32_t>(pixel.column - window.first[2]) / size};
  }
  std::int32_t get_label(Point block) const { return labels.row(block.row)[block.column]; }
  /// Returns the blocks that cover `pixels`, which must lie in `window`.
  Box to_blocks(const Box& pixels) const;
  /// Returns the source pixels in `blocks`.
  Box to_pixels(const Box& blocks) const;
};

/// Returns the bounding box of the runs that satisfy `predicate`.
template <class Predicate>
Box compute_bounds(const Runs& runs, Predicate&& predicate) {
  std::optional<Box> bounds;
  runs.for_each([&](Index y, std::int32_t i) {
    const Box box = make_box_2d(1, runs[i].length(), y, runs[i].first);
    if (predicate(runs[i])) bounds = bounds.value_or(box).united(box);
  });
  return bounds.value_or(Box{});
}

}  // namespace spectralcut::engines::select
