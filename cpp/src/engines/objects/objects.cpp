#include "spectralcut/objects.hpp"

#include <cmath>
#include <numeric>

#include "core/errors.hpp"
#include "engines/objects/labels.hpp"
#include "engines/objects/mask/foreground.hpp"
#include "engines/objects/mask/split.hpp"
#include "engines/objects/remote_intensities.hpp"
#include "engines/objects/row_runs.hpp"
#include "engines/objects/tiles.hpp"
#include "engines/objects/windows.hpp"
#include "image/gray_source.hpp"
#include "image/window.hpp"
#include "labels/holes.hpp"
#include "labels/measures.hpp"
#include "spectralcut/threshold.hpp"

namespace spectralcut {
namespace {

using namespace engines::objects;

constexpr std::array<std::string_view, 2> kEdgeNames{"keep", "drop"};
/// Labels with swapped axes are rasterized through a copy, which this bounds.
constexpr Index kMaxSwappedPixels = Index{1} << 25;

struct ScoredBlobs {
  void retain(const Vector<std::uint8_t>& should_keep) {
    blobs.retain(should_keep);
    std::size_t count = 0;
    for (std::size_t i = 0; i < scores.size(); ++i) {
      if (should_keep[i]) scores[count++] = scores[i];
    }
    scores.resize(count);
  }

  Blobs blobs;
  Vector<double> scores;
  Polarity polarity;
};

ScoredBlobs label_foreground(const ImageWindows& image, const Value& threshold, Polarity polarity,
                             const GridGeometry& geometry, const ObjectOptions& options) {
  const int threads = options.threads;
  Runs runs = find_foreground(image, threshold, polarity, threads);
  if (options.fill_holes == true) runs = Holes(runs, geometry, threads).fill();
  Blobs blobs(std::move(runs), geometry, threads);
  if (options.split) {
    // With a fixed threshold, no object may depend on the others in its frame.
    const auto radius = options.diameter ? std::optional(*options.diameter / 2) : std::nullopt;
    blobs = split_blobs(std::move(blobs), radius, !options.threshold);
  }
  Vector<double> scores(blobs.count, 1);
  return {std::move(blobs), std::move(scores), polarity};
}

/// Whether the image is a strip that is too narrow to show the shape of an object.
bool is_profile(Index3 shape) {
  std::sort(shape.begin(), shape.end());
  return shape[1] < 8 && is_strip(shape[2], shape[1]);
}

/// Labels the smaller class of the default threshold, which is fitted on the first slab.
ScoredBlobs label_profile(const ImageWindows& image, const GridGeometry& geometry,
                          const ObjectOptions& options) {
  ThresholdOptions threshold_options;
  threshold_options.threads = options.threads;
  const ThresholdResult fit =
      threshold(read_window(image, list_slabs(image.shape).front()), threshold_options);
  if (fit.thresholds.values.empty()) {
    const Polarity polarity = options.polarity.value_or(Polarity::bright);
    const double beyond_all = polarity == Polarity::dark ? -HUGE_VAL : HUGE_VAL;
    return label_foreground(image, beyond_all, polarity, geometry, options);
  }
  const Polarity polarity =
      options.polarity.value_or(fit.counts[0] < fit.counts[1] ? Polarity::dark : Polarity::bright);
  Value cut = fit.thresholds.values[0];  // which belongs to the dark class
  if (polarity == Polarity::dark) cut = std::nextafter(cut.as<double>(), HUGE_VAL);
  return label_foreground(image, cut, polarity, geometry, options);
}

/// Resolves overlaps in favor of the higher score. Each object keeps its largest connected
/// component, if that holds at least half of its pixels.
ScoredBlobs label_detections(Detections detections, const GridGeometry& geometry, int threads) {
  Vector<Vector<RowRun>> parts;
  Vector<Index> min_sizes;
  for (Detection& object : detections.objects) {
    Index size = 0;
    for (RowRun& run : object.runs) {
      run.label = static_cast<std::int32_t>(parts.size());
      size += run.end - run.first;
    }
    min_sizes.push_back(size / 2 + 1);
    parts.push_back(std::move(object.runs));
  }
  const Runs runs = merge_row_runs(parts, geometry.shape, threads);
  ScoredBlobs result{Blobs(runs, geometry, threads), {}, detections.reading.polarity};
  const Vector<Index> sizes = result.blobs.count_pixels();
  Vector<std::uint8_t> should_keep(sizes.size());
  result.scores.resize(sizes.size());
  for (std::int32_t i = 0; i < runs.size(); ++i) {
    const std::int32_t blob = result.blobs.runs[i].label;
    should_keep[blob] = sizes[blob] >= min_sizes[runs[i].label];
    result.scores[blob] = detections.objects[runs[i].label].score;
  }
  result.retain(should_keep);
  return result;
}

/// Joins the objects that touch. Each union has the highest score of its objects.
ScoredBlobs join_touching(const ScoredBlobs& objects, int threads) {
  const Runs& runs = objects.blobs.runs;
  Runs mask = runs;
  mask.relabel([](std::int32_t) { return 0; });
  ScoredBlobs joined{Blobs(std::move(mask), objects.blobs.geometry, threads), {}, objects.polarity};
  joined.scores.resize(joined.blobs.count);
  runs.for_each([&](Index row, std::int32_t i) {
    double& score = joined.scores[joined.blobs.find_label(row, runs[i].first)];
    score = std::max(score, objects.scores[runs[i].label]);
  });
  return joined;
}

ScoredBlobs find_objects(const ImageWindows& image, const GridGeometry& geometry,
                         const ObjectOptions& options) {
  const Polarity polarity = options.polarity.value_or(Polarity::bright);
  if (options.threshold)
    return label_foreground(image, *options.threshold, polarity, geometry, options);
  if (const auto values = find_two_values(image, options.threads)) {
    const Value& background = polarity == Polarity::dark ? values->second : values->first;
    return label_foreground(image, background, polarity, geometry, options);
  }
  if (is_profile(geometry.shape)) return label_profile(image, geometry, options);
  DetectionOptions detection;
  detection.spacing = geometry.spacing;
  if (options.polarity) detection.is_dark = polarity == Polarity::dark;
  detection.diameter = options.diameter;
  detection.fill_holes = options.fill_holes;
  detection.min_score = options.min_score;
  ScoredBlobs objects = label_detections(detect_in_tiles(image, detection, options.threads),
                                         geometry, options.threads);
  return options.split ? std::move(objects) : join_touching(objects, options.threads);
}

void apply_filters(ScoredBlobs& objects, const ObjectOptions& options) {
  if (!options.min_size && !options.max_size && options.edge == EdgeObjects::keep) return;
  const GridGeometry& geometry = objects.blobs.geometry;
  const Vector<Box> boxes = objects.blobs.compute_boxes();
  const Vector<Index> pixel_counts = objects.blobs.count_pixels();
  Vector<std::uint8_t> should_keep(boxes.size());
  for (std::size_t i = 0; i < boxes.size(); ++i) {
    const double size = static_cast<double>(pixel_counts[i]) * geometry.pixel_size();
    should_keep[i] = size >= options.min_size.value_or(0) &&
                     size <= options.max_size.value_or(HUGE_VAL) &&
                     (options.edge == EdgeObjects::keep || !geometry.touches_border(boxes[i]));
  }
  objects.retain(should_keep);
}

/// Numbers the objects of an image with swapped axes by their first pixels in the original `shape`.
void restore_order(const AxisSwap& swap, const Dims& shape, ScoredBlobs& objects) {
  Blobs& blobs = objects.blobs;
  const Index3 strides = to_index3(swap.apply(packed_strides(shape, 1)));
  const Index height = blobs.geometry.shape[1];
  Vector<Index> first_pixels(blobs.count, shape.product());
  blobs.runs.for_each([&](Index row, std::int32_t i) {
    const Run& run = blobs.runs[i];
    const Index pixel =
        row / height * strides[0] + row % height * strides[1] + run.first * strides[2];
    first_pixels[run.label] = std::min(first_pixels[run.label], pixel);
  });
  Vector<std::int32_t> order(blobs.count), new_labels(blobs.count);
  std::iota(order.begin(), order.end(), 0);
  std::sort(order.begin(), order.end(),
            [&](std::int32_t a, std::int32_t b) { return first_pixels[a] < first_pixels[b]; });
  const Vector<double> scores = objects.scores;
  for (std::int32_t i = 0; i < blobs.count; ++i) {
    new_labels[order[i]] = i;
    objects.scores[i] = scores[order[i]];
  }
  blobs.runs.relabel([&](std::int32_t run) { return new_labels[blobs.runs[run].label]; });
}

std::optional<double> compute_median_diameter(const Table& table, const GridGeometry& geometry) {
  Vector<double> sizes(table.column("area").begin(), table.column("area").end());
  if (sizes.empty()) return std::nullopt;
  const auto median = sizes.begin() + table.rows() / 2;
  std::nth_element(sizes.begin(), median, sizes.end());
  const double balls = *median / geometry.pixel_size() / geometry.count_pixels_in_ball(1);
  return 2 * std::pow(balls, 1.0 / geometry.axis_count);
}

/// Searches a narrow image along its longest axis. The windows are then not those of
/// `search_tiles`.
ScoredBlobs find_swapped_objects(const AxisSwap& swap, const ImageWindows& image,
                                 const ObjectOptions& options) {
  const ImageWindows swapped(swap.apply(image.shape), [&](const Dims& first, const Dims& shape) {
    return swap.apply(
        read_window(image, {to_index3(swap.apply(first), 0), to_index3(swap.apply(shape))}));
  });
  const GridGeometry geometry = make_grid_geometry(swapped.shape, swap.apply(options.spacing));
  ScoredBlobs found = find_objects(swapped, geometry, options);
  restore_order(swap, image.shape, found);
  return found;
}

/// `table` may hold an earlier result, whose memory is reused.
Objects find_and_measure(const ImageWindows& image, const Slabs& measured,
                         const ObjectOptions& options, Table table) {
  options.validate();
  const Dims& shape = image.shape;
  check_shape(shape);
  const GridGeometry geometry = make_grid_geometry(shape, options.spacing);
  if (!(measured.shape == shape)) fail("`measured` must have the shape of `image`");
  const AxisSwap swap = shape.product() <= kMaxSwappedPixels ? AxisSwap(shape) : AxisSwap();
  ScoredBlobs found = swap.is_identity() ? find_objects(image, geometry, options)
                                         : find_swapped_objects(swap, image, options);
  apply_filters(found, options);

  const bool has_intensities = read_window(image, {{}, {1, 1, 1}}).type != PixelType::boolean;
  const auto measure_runs = [&](const Runs& runs, const Slabs& slabs,
                                const std::vector<double>& spacing) {
    Measurer measurer(runs, found.blobs.count, slabs.shape, spacing, options.threads);
    const bool is_remote = has_intensities && image.measure_tiles && swap.is_identity();
    if (has_intensities && !is_remote)
      slabs.for_each(
          [&](const ImageView& slab, Index first) { measurer.add_intensities(slab, first); });
    TableWriter writer(table, found.blobs.count);
    measurer.write_columns(writer);
    if (is_remote) add_remote_intensity_columns(image, runs, options.threads, writer);
    std::copy(found.scores.begin(), found.scores.end(), writer.add_column("score"));
    writer.finish();
  };
  if (swap.is_identity()) {
    measure_runs(found.blobs.runs, measured, options.spacing);
  } else if (Slabs slabs = measured; !swap_narrow_slabs({&slabs}).is_identity()) {
    measure_runs(found.blobs.runs, slabs, swap.apply(options.spacing));
    restore_axes(swap, shape.size(), table);
  } else {
    measure_runs(encode_rows(create_labels({shape, found.blobs.runs, swap})), slabs,
                 options.spacing);
  }
  const auto diameter =
      options.diameter ? options.diameter : compute_median_diameter(table, geometry);
  return {create_labels({shape, std::move(found.blobs.runs), swap}), std::move(table),
          found.polarity, diameter};
}

}  // namespace

EdgeObjects edge_objects_named(std::string_view name) {
  return parse_name<EdgeObjects>("edge", name, kEdgeNames);
}

void ObjectOptions::validate() const {
  for (const double length : spacing) require_between("spacing", length, 1e-30, 1e30);
  if (diameter) require_between("diameter", *diameter, 1e-30, 1e30);
  if (min_size) require_between("min_size", *min_size, 0.0, HUGE_VAL);
  if (max_size) require_between("max_size", *max_size, min_size.value_or(0), HUGE_VAL);
  if (threshold && std::isnan(threshold->as<double>())) fail("threshold must be a number, got NaN");
  require_between("min_score", min_score, 0.0, 1.0);
  count_workers(threads, 1);
}

Objects objects(const ImageView& image, const ObjectOptions& options) {
  return objects(ImageWindows(image), Slabs(image), options);
}

void objects(const ImageView& image, const ObjectOptions& options, Workspace& workspace,
             Objects& result) {
  const WorkspaceScope scope(workspace);
  const ImageGray checked(image);
  // A std::function that holds only a reference does not allocate.
  const ImageWindows windows(image.shape, [&image](const Dims& first, const Dims& shape) {
    return crop_view(image, first, shape);
  });
  const Slabs slabs(image.shape, [&image](Index) { return image; });
  result = find_and_measure(windows, slabs, options, std::move(result.table));
}

Objects objects(const ImageWindows& image, const Slabs& measured, const ObjectOptions& options) {
  return find_and_measure(image, measured, options, {});
}

}  // namespace spectralcut
