// The strokes that a row of pixels crosses.
#pragma once

#include <array>

#include "engines/binarize/blocks.hpp"

namespace spectralcut::engines::binarize {

inline constexpr int kMaxStrokeWidth = 128;

/// Two opposite edges, which enclose a stroke or else the gap between two.
struct Crossing {
  bool is_light;
  int contrast;
  int width;
  std::array<int, 2> gaps;  ///< To the previous and the next edge, up to `kMaxStrokeWidth`.
  int blur;                 ///< In 1/16 pixel.
  int edge_intensity;
};

struct DarkCounts {
  Index pixel_count = 0;
  Index end_count = 0;  ///< Of the two ends of a row.
};

/// The edges along one row.
class RowProfile {
 public:
  RowProfile() = default;
  explicit RowProfile(ByteView row);

  Index size() const { return row_.size(); }
  const Vector<Crossing>& crossings() const { return crossings_; }

  /// A pixel is dark if it is on the dark side of the nearest edges that are higher than
  /// `min_height`, which shading does not change. In a row without such an edge, it is dark if it
  /// is below `threshold`.
  DarkCounts count_dark_pixels(int min_height, int threshold) const;

 private:
  /// A monotonic segment of the row.
  struct Ramp {
    int height = 0;  ///< Negative if it falls.
    int max_difference = 0;
    Index position = 0;  ///< The position of `max_difference`.
    int center_intensity = 0;
  };

  void find_ramps();
  void find_crossings();

  ByteView row_;
  Vector<Ramp> ramps_;
  Vector<Crossing> crossings_;
};

}  // namespace spectralcut::engines::binarize
