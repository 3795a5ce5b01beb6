// Interactive segmentation of one object, guided by a box, clicks or strokes.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <vector>

#include "spectralcut/image_view.hpp"

namespace spectralcut {

struct Point {
  std::int32_t row;
  std::int32_t column;
};

/// The rows [top, bottom) and the columns [left, right).
struct Rectangle {
  Index top;
  Index left;
  Index bottom;
  Index right;
};

/// At least one member must be set.
struct Hints {
  std::optional<Rectangle> box;  ///< Encloses the object. It may extend beyond the image.
  std::vector<Point> inside;     ///< Foreground seeds.
  std::vector<Point> outside;    ///< Background seeds.
};

/// Returns the positions of the nonzero bytes in the row-major array `strokes`.
std::vector<Point> marked_points(const std::uint8_t* strokes, Index rows, Index columns);

struct SelectOptions {
  int threads = 0;
};

namespace engines::select {
struct SuperpixelGraph;
}

/// The result of `select`. The image's pixels must stay alive and unchanged while `refine` is used.
class Cutout {
 public:
  /// Row-major: 1 for the foreground, and 0 for the background and for invalid pixels.
  std::vector<std::uint8_t> mask;

  /// All the hints so far, with the box clipped to the image.
  const Hints& hints() const { return hints_; }

  /// Returns the result with more seeds, reusing the superpixel graph. A new seed replaces an
  /// earlier one on the same pixel, and an `inside` seed beyond the box enlarges the box.
  Cutout refine(const std::vector<Point>& inside, const std::vector<Point>& outside = {},
                const SelectOptions& options = {}) const;

 private:
  using SharedGraph = std::shared_ptr<const engines::select::SuperpixelGraph>;

  friend Cutout select(const ImageView&, const Hints&, const SelectOptions&);
  Cutout(const ImageView& image, Hints hints, SharedGraph graph, int threads);

  ImageView image_;
  Hints hints_;
  SharedGraph graph_;
};

/// Throws unless `image` has two axes and is within the size limit.
void check_selectable(const ImageView& image);

/// Segments the object that `hints` indicate in a 2-D `image`. Seed pixels keep their label. Throws
/// if `hints` are empty or contradictory. The mask does not depend on `options.threads`.
Cutout select(const ImageView& image, const Hints& hints, const SelectOptions& options = {});

}  // namespace spectralcut
