// Saved fits. `save`, on any fit or result of `threshold` and `segment`, writes a file that C++,
// Python and the command line all read, on any machine and in every later version.
#pragma once

#include <filesystem>
#include <variant>

#include "spectralcut/segment.hpp"
#include "spectralcut/threshold.hpp"

namespace spectralcut {

struct SavedFit {
  std::variant<Thresholds, SegmentModel> fit;

  int classes() const;
  void apply(const ImageView& image, const LabelView& labels, int threads = 0) const;
};

/// Throws std::invalid_argument if the file is damaged or is not a fit. This and `save` throw
/// std::filesystem::filesystem_error on an I/O error. `save` replaces only a fit or an empty file;
/// for any other file that error has the code std::errc::file_exists.
SavedFit load(const std::filesystem::path& path);

}  // namespace spectralcut
