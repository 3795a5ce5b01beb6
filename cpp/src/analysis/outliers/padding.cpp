#include "analysis/outliers/padding.hpp"

#include <algorithm>
#include <cmath>

#include "analysis/histogram/distribution.hpp"
#include "image/array.hpp"
#include "image/tiles.hpp"

namespace spectralcut {
namespace {

/// The fraction of the padding samples that may lie within the content, as its darkest pixels do.
constexpr double kMaxEnclosed = 0.15;
/// The fraction of an image that is content after a rotation by 45 degrees, less a margin for
/// elongated images. An axis-aligned rectangle is not a natural object, and needs only half of it.
constexpr double kMinContent = 0.4;
/// Rotated or round content spans this fraction of the image along some axis.
constexpr double kMinExtent = 0.85;

/// The distance of each sample from a candidate padding value: 0 for padding, NaN if invalid.
using Distances = ArrayView<const double>;

/// Whether there is content on both sides of `point` along some axis.
bool is_enclosed(const Distances& grid, const Index3& point) {
  const auto meets_content = [&](Index3 position, int axis, Index step) {
    for (; position[axis] >= 0 && position[axis] < grid.shape()[axis]; position[axis] += step) {
      if (*grid.at(position) > 0) return true;
    }
    return false;
  };
  for (int axis = 0; axis < 3; ++axis) {
    if (meets_content(point, axis, -1) && meets_content(point, axis, 1)) return true;
  }
  return false;
}

double count_content(const Distances& grid, const Box& box) {
  Index count = 0;
  for_each_row(box, [&](const Index3& start) {
    count += std::count_if(grid.at(start), grid.at(start) + box.shape[2],
                           [](double distance) { return distance > 0; });
  });
  return static_cast<double>(count);
}

/// Whether the content fills two thirds of those faces of its `bounding_box` that touch padding.
/// Rounded objects fill less than half.
bool has_straight_edges(const Distances& grid, const Box& bounding_box) {
  double content_count = 0;
  Index sample_count = 0;
  for (int axis = 0; axis < 3; ++axis) {
    for (const bool is_last : {false, true}) {
      const Box face = get_face(bounding_box, axis, is_last);
      if (face.first[axis] == get_face(grid.box(), axis, is_last).first[axis]) continue;
      content_count += count_content(grid, face);
      sample_count += count_elements(face.shape);
    }
  }
  return 3 * content_count > 2 * static_cast<double>(sample_count);
}

bool has_few_enclosed_samples(const Distances& grid, double padding_count) {
  double allowed_count = kMaxEnclosed * padding_count;
  for (Index row = 0; row < grid.box().rows() && allowed_count > 0; ++row) {
    for (Index3 position = grid.box().row_start(row); position[2] < grid.width(); ++position[2])
      allowed_count -= *grid.at(position) == 0 && is_enclosed(grid, position);
  }
  return allowed_count > 0;
}

struct ContentProfile {
  bool has_noise = false;
  bool has_sharp_edge = false;
};

/// Compares consecutive valid samples along each axis. In noisy content, more than a sixth of the
/// pairs differ. At a sharp edge, the median step is twice as large as three fifths of those
/// differences; illumination that fades into clipping has no such step.
ContentProfile measure_content(const Distances& grid, Scratch& scratch) {
  auto* steps = scratch.allocate<double>(3 * grid.size());
  auto* differences = scratch.allocate<double>(3 * grid.size());
  Index step_count = 0;
  Index pair_count = 0;
  const Index3 strides = compute_strides(grid.shape());
  for (int axis = 0; axis < 3; ++axis) {
    const Index stride = strides[axis];
    const Index length = stride * grid.shape()[axis];
    for (Index line = 0; line < grid.size() / grid.shape()[axis]; ++line) {
      const double* samples = grid.data() + line / stride * length + line % stride;
      double previous = NAN;
      for (Index i = 0; i < length; i += stride) {
        if (std::isnan(samples[i])) continue;
        if (previous > 0 && samples[i] > 0) {
          differences[pair_count++] = previous == samples[i] ? 0 : std::abs(samples[i] - previous);
        } else if (previous + samples[i] > 0) {
          steps[step_count++] = previous + samples[i];
        }
        previous = samples[i];
      }
    }
  }
  if (step_count == 0) return {};
  std::nth_element(steps, steps + step_count / 2, steps + step_count);
  const auto count_above = [&](double limit) {
    return std::count_if(differences, differences + pair_count,
                         [&](double x) { return x > limit; });
  };
  return {6 * count_above(0) > pair_count,
          5 * count_above(steps[step_count / 2] / 2) < 2 * pair_count};
}

/// Tests the value of the sample `corner`, from which `grid` holds the distances.
std::optional<Padding> test_candidate(const Distances& grid, Index corner, Scratch& scratch) {
  const auto padding_count = static_cast<double>(std::count(grid.begin(), grid.end(), 0.0));
  const double content_count = count_content(grid, grid.box());
  const double total = padding_count + content_count;
  if (padding_count < 2 || padding_count < kMaxDefectFraction * total) return std::nullopt;
  const Box box =
      trim_box(grid.box(), [&](const Box& face) { return count_content(grid, face) == 0; });
  const auto spans = [&](int axis) {
    return static_cast<double>(box.shape[axis]) >=
           kMinExtent * static_cast<double>(grid.shape()[axis]);
  };
  const bool is_rectangle = has_straight_edges(grid, box);
  const bool is_large = is_rectangle
                            ? content_count >= kMinContent / 2 * total
                            : content_count >= kMinContent * total && (spans(1) || spans(2));
  if (!is_large) return std::nullopt;
  const bool is_rare = has_few_enclosed_samples(grid, padding_count);
  if (!is_rare && !is_rectangle) return std::nullopt;
  const ContentProfile profile = measure_content(grid, scratch);
  const bool is_distinct = is_rare && profile.has_sharp_edge;
  if (!profile.has_noise || (!is_distinct && !is_rectangle)) return std::nullopt;
  return Padding{corner, is_distinct};
}

}  // namespace

std::optional<Padding> find_padding(const Index3& shape, FunctionRef<double(Index, Index)> distance,
                                    Scratch& scratch) {
  const Index size = count_elements(shape);
  const ArrayView<double> grid(scratch.allocate<double>(size), {{}, shape});
  const auto is_valid = [&](Index index) { return distance(index, index) == 0; };
  Index first = 0;
  Index last = size - 1;
  while (first < last && !is_valid(first)) ++first;
  while (first < last && !is_valid(last)) --last;
  Index previous = -1;
  for (const Index corner : {first, last, shape[2] - 1, size - shape[2]}) {
    if (!is_valid(corner) || (previous >= 0 && distance(corner, previous) == 0)) continue;
    // Padding covers an area, so most images are rejected here.
    const auto is_equal_at = [&](Index offset) {
      return corner + offset >= 0 && corner + offset < size &&
             distance(corner, corner + offset) == 0;
    };
    if (!is_equal_at(1) && !is_equal_at(-1) && !is_equal_at(shape[2]) && !is_equal_at(-shape[2]))
      continue;
    previous = corner;
    for (Index i = 0; i < size; ++i) grid[i] = distance(corner, i);
    if (const auto padding = test_candidate(grid, corner, scratch)) return padding;
  }
  return std::nullopt;
}

}  // namespace spectralcut
