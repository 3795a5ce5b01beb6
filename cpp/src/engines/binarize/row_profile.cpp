#include "engines/binarize/row_profile.hpp"

#include <algorithm>
#include <cstdlib>

namespace spectralcut::engines::binarize {

RowProfile::RowProfile(ByteView row) : row_(row) {
  // A capacity that does not depend on the text lets a `Workspace` reuse the buffers.
  ramps_.reserve(row.size());
  crossings_.reserve(row.size());
  find_ramps();
  find_crossings();
}

/// Skips ramps that are small, or small relative to a nearby one, as noise.
void RowProfile::find_ramps() {
  const Byte* row = row_.data();
  const Index count = size();
  Ramp ramp;
  const auto get_previous_height = [&] {
    const bool is_near =
        !ramps_.empty() && ramp.position - ramps_.back().position <= kMaxStrokeWidth;
    return is_near ? std::abs(ramps_.back().height) : 0;
  };
  for (Index x = 1; x <= count; ++x) {
    const int difference = x < count ? row[x] - row[x - 1] : -ramp.height;
    if (difference * ramp.height < 0) {
      const int height = std::abs(ramp.height);
      if (height > 6 && height > get_previous_height() / 3) {
        ramp.center_intensity = row[x - 1] - ramp.height / 2;
        while (get_previous_height() > 0 && height > 3 * get_previous_height()) ramps_.pop_back();
        ramps_.push_back(ramp);
      }
      ramp = {};
    }
    ramp.height += difference;
    if (std::abs(difference) > ramp.max_difference) ramp = {ramp.height, std::abs(difference), x};
  }
}

void RowProfile::find_crossings() {
  const auto ramp_count = static_cast<Index>(ramps_.size());
  // The row is mirrored at its ends.
  const auto get_position = [&](Index index) {
    return index < 0            ? -ramps_.front().position
           : index < ramp_count ? ramps_[index].position
                                : 2 * size() - ramps_.back().position;
  };
  const auto get_length = [&](Index index) {
    const Index length = get_position(index) - get_position(index - 1);
    return static_cast<int>(std::min<Index>(length, kMaxStrokeWidth));
  };
  for (Index i = 1; i < ramp_count; ++i) {
    const Ramp& leading = ramps_[i - 1];
    const Ramp& trailing = ramps_[i];
    if (leading.height * trailing.height > 0 || get_length(i) == kMaxStrokeWidth) continue;
    crossings_.push_back({leading.height > 0,
                          std::min(std::abs(leading.height), std::abs(trailing.height)),
                          get_length(i),
                          {get_length(i - 1), get_length(i + 1)},
                          16 * std::abs(leading.height - trailing.height) /
                              (leading.max_difference + trailing.max_difference),
                          leading.center_intensity});
  }
}

DarkCounts RowProfile::count_dark_pixels(int min_height, int threshold) const {
  DarkCounts counts;
  const Ramp* previous = nullptr;
  for (const Ramp& ramp : ramps_) {
    // Scanners and cropping tools leave a line of another intensity along the border.
    const bool is_at_border = std::min(ramp.position, size() - ramp.position) <= 2;
    if (std::abs(ramp.height) <= min_height || is_at_border) continue;
    const Index rises = ramp.height > 0 ? 1 : 0;
    if (previous) {  // each of the two edges decides half of the pixels between them
      const Index falls = previous->height < 0 ? 1 : 0;
      counts.pixel_count += (ramp.position - previous->position) * (falls + rises) / 2;
    } else {
      counts = {rises * ramp.position, rises};
    }
    previous = &ramp;
  }
  if (!previous) {
    const auto is_dark = [threshold](Byte value) { return value < threshold; };
    const Index count = std::count_if(row_.begin(), row_.end(), is_dark);
    return {count, 2 * count > size() ? 2 : 0};
  }
  if (previous->height > 0) return counts;
  return {counts.pixel_count + size() - previous->position, counts.end_count + 1};
}

}  // namespace spectralcut::engines::binarize
