#include "spectralcut/threshold.hpp"

#include <cmath>

#include "analysis/histogram/binning.hpp"
#include "analysis/histogram/count_pixels.hpp"
#include "analysis/histogram/level_key.hpp"
#include "analysis/illumination/flatten.hpp"
#include "analysis/outliers/histogram_outliers.hpp"
#include "core/errors.hpp"
#include "core/parallel.hpp"
#include "engines/threshold/fit.hpp"
#include "engines/threshold/labeling.hpp"
#include "engines/threshold/sampled_fit.hpp"
#include "image/sample_types.hpp"

namespace spectralcut {
namespace {

using engines::threshold::allows_sampling;
using engines::threshold::fit_histogram;
using engines::threshold::fit_sample;
using engines::threshold::label_pixels;

/// Returns whether a sample of `image` has given the `fit`.
bool fit_sample_of(const GraySource& image, const Selection& selection, int threads,
                   Workspace::Memory& memory, ThresholdFit& fit) {
  if (!SamplingPlan(image.shape()).has_histogram_sample(image.type())) return false;
  const PixelSampler sampler(image, {}, image.shape());
  memory.parts.resize(BlockHistogram::kPartCount);
  parallel_for(BlockHistogram::kPartCount, threads,
               [&](Index part, int) { sampler.count_part(part, selection, memory.parts[part]); });
  const auto analyze = [&](Histogram& sample) {
    analyze_histogram(sample, image, true, memory, threads);
  };
  return fit_sample(memory, analyze, threads, fit);
}

/// Counts, fits and labels. `source` has the pixels of `original`, possibly with permuted axes.
/// Returns false if there is no valid pixel.
bool threshold_source(const GraySource& source, const GraySource& original,
                      const Selection& selection, const ThresholdOptions& options,
                      Workspace::Memory& memory, ThresholdFit& fit, const LabelView& labels) {
  if (allows_sampling(options) &&
      fit_sample_of(original, selection, options.threads, memory, fit)) {
    label_pixels(source, fit.thresholds.values, labels, options.threads, &fit.counts);
    return true;
  }
  Histogram& histogram = memory.fitted;
  histogram.clear();
  histogram.state.binning = options.binning;
  count_pixels(histogram, source, selection, memory, options.threads);
  if (histogram.empty()) return false;
  if (options.needs_analysis())
    analyze_histogram(histogram, original, false, memory, options.threads);
  fit_histogram(histogram, &source, options, memory.scratch, fit);
  // A range excludes pixels from the histogram, and a bound may lie inside a bin.
  const bool needs_recount = options.binning.range || options.lowest;
  label_pixels(source, fit.thresholds.values, labels, options.threads,
               needs_recount ? &fit.counts : nullptr);
  if (fit.counts.size() > 2 && fit.counts[1] == 0) {
    // The second class was the float bin that contains the bound, and has no pixel above it.
    fit.thresholds.values.erase(fit.thresholds.values.begin());
    label_pixels(source, fit.thresholds.values, labels, options.threads, &fit.counts);
  }
  return true;
}

void threshold_view(const ImageView& image, const ThresholdOptions& options, Workspace& workspace,
                    ThresholdFit& fit, const LabelView& labels) {
  const Selection selection = image.selection();
  const std::optional<ImageView> luma = stage_luma(image, labels, options.threads);
  const ImageView& view = luma ? *luma : image;
  const ImageGray gray(view);
  const auto run_on = [&](const GraySource& source, const GraySource& original,
                          const LabelView& out) {
    return threshold_source(source, original, selection, options, workspace.memory(), fit, out);
  };
  if (options.flatten) {
    ImageView wide = view;
    LabelView wide_labels = labels;
    transpose_narrow_planes(wide, &wide_labels);
    const ImageGray wide_gray(wide);
    FlattenedGray flattened(wide_gray, *options.flatten, options.threads);
    flattened.cache_if_small(options.threads);
    if (run_on(flattened, flattened, wide_labels)) return;
  } else if (options.method == ThresholdMethod::tao || is_sorted_by_stride(view)) {
    if (run_on(gray, gray, labels)) return;
  } else {
    ImageView sorted = view;
    LabelView sorted_labels = labels;
    sort_axes_by_stride(sorted, &sorted_labels);
    if (run_on(ImageGray(sorted), gray, sorted_labels)) return;
  }
  if (!options.binning.range) fail_no_valid_pixel();
  fail<NoValidPixelsError>("image has no valid pixel within range=(", options.binning.range->first,
                           ", ", options.binning.range->second, ")");
}

Dims drop_first_axis(const Dims& dims) {
  Dims rest;
  for (int axis = 1; axis < dims.size(); ++axis) rest.push_back(dims[axis]);
  return rest;
}

void label_invalid(ImageView image, const LabelView& labels) {
  static constexpr std::uint8_t kMaskedOut = 0;
  image.mask = &kMaskedOut;
  image.mask_strides = packed_strides(image.shape, 0);
  Thresholds().apply(image, labels, 1);
}

}  // namespace

void Thresholds::validate() const {
  require_between<std::size_t>("the number of thresholds", values.size(), 0, kInvalid - 1);
  for (std::size_t i = 0; i < values.size(); ++i) {
    if (std::isnan(values[i].as<double>())) fail("thresholds must be numbers, got NaN");
    if (i && !(values[i - 1] < values[i])) {
      fail("thresholds must ascend, got ", values[i - 1], " before ", values[i]);
    }
  }
}

void Thresholds::apply(const ImageView& image, const LabelView& labels, int threads,
                       std::vector<std::uint64_t>* counts) const {
  validate();
  const std::optional<PixelType> fitted = flattening ? flattening->source : units;
  if (fitted && !have_same_units(*fitted, image.type)) {
    fail("these thresholds were fitted on ", name_of(*fitted), " pixels, and image has ",
         name_of(image.type),
         " ones: convert the image, or build new Thresholds from the values if the units agree");
  }
  ImageView view = image.as_in(selection);
  LabelView permuted_labels = labels;
  flattening ? transpose_narrow_planes(view, &permuted_labels)
             : sort_axes_by_stride(view, &permuted_labels);
  const ImageGray gray(view);
  if (!flattening) return label_pixels(gray, values, permuted_labels, threads, counts);
  label_pixels(FlattenedGray(gray, {flattening->polarity}, threads), values, permuted_labels,
               threads, counts);
}

ThresholdFit fit_thresholds(const BlockHistogram& blocks, const BlockHistogram::Search& search,
                            const ThresholdOptions& options) {
  const Histogram& counted = blocks.counted;
  options.validate();
  Workspace::Memory memory;
  for (const Histogram& part : blocks.parts) memory.parts.emplace_back().fitted = part;
  const auto analyze = [&](Histogram& sample) {
    analyze_histogram(sample, blocks, search, true, memory);
  };
  ThresholdFit fit;
  if (!allows_sampling(options) || !fit_sample(memory, analyze, 1, fit)) {
    ThresholdOptions unbinned = options;
    unbinned.binning = {};
    fit = fit_thresholds(options.needs_analysis() ? blocks.finish(search) : counted, unbinned);
    // Pixels outside a range are labeled, but the histogram has not counted them.
    if (options.binning.range) fit.counts.clear();
  } else if (has_exact_levels(counted.state)) {
    fit.counts.resize(fit.thresholds.classes());
    for (int bin = 0; bin < counted.size(); ++bin) {
      const bool is_above = fit.counts.size() > 1 && fit.thresholds.values[0] < counted.level(bin);
      fit.counts[is_above] += counted.counts()[bin];
    }
  }
  return fit;
}

void threshold(const ImageView& image, const ThresholdOptions& options, Workspace& workspace,
               ThresholdFit& fit, const LabelView& labels) {
  options.validate();
  const WorkspaceScope scope(get_active_pool() ? get_active_pool() : &workspace.pool());
  threshold_view(image, options, workspace, fit, labels);
}

ThresholdResult threshold(const ImageView& image, const ThresholdOptions& options) {
  Workspace workspace;
  ThresholdResult result;
  result.labels.resize(image.pixels());
  threshold(image, options, workspace, result, result.labels.data());
  return result;
}

std::vector<TileFit> threshold_stack(const ImageView& tiles, const ThresholdOptions& options,
                                     const LabelView& labels) {
  options.validate();
  if (tiles.shape.size() < 2) fail("a stack needs at least two axes, got ", tiles.shape.size());
  ImageView stack = tiles;
  LabelView stack_labels = labels;
  make_strides_explicit(stack, &stack_labels);
  const ImageGray checked(stack);  // an error common to all tiles fails the call

  ImageView first_tile = stack;
  first_tile.array.axes = std::max(stack.array.axes - 1, 0);
  first_tile.shape = drop_first_axis(stack.shape);
  first_tile.strides = drop_first_axis(stack.strides);
  first_tile.mask_strides = drop_first_axis(stack.mask_strides);
  const LabelView first_labels(labels.data, drop_first_axis(stack_labels.strides));

  const Index count = stack.shape[0];
  const Index tiles_per_task = divide_up(get_pixels_per_task(stack.pixels()), first_tile.pixels());
  const int workers = count_workers(options.threads, divide_up(count, tiles_per_task));
  const Index fetched_bytes = std::min(first_tile.pixels(), GraySource::kRun);
  ThresholdOptions tile_options = options;
  if (workers > 1) tile_options.threads = 1;
  std::vector<Workspace> workspaces(workers);
  std::vector<TileFit> fits(count);
  parallel_chunks(count, tiles_per_task, workers, [&](Index first, Index length, int worker) {
    for (Index i = first; i < first + length; ++i) {
      ImageView tile = first_tile;
      LabelView tile_labels = first_labels;
      tile.data = static_cast<const char*>(stack.data) + i * stack.strides[0];
      if (tile.mask) tile.mask += i * stack.mask_strides[0];
      tile_labels.data += i * stack_labels.strides[0];
      // Prefetches the labels while the tile is counted.
      for (Index at = 0; at < fetched_bytes; at += 64) prefetch(tile_labels.data, at);
      try {
        threshold_view(tile, tile_options, workspaces[worker], fits[i].fit, tile_labels);
      } catch (const std::invalid_argument& error) {
        fits[i].error = error.what();
        label_invalid(tile, tile_labels);
      }
    }
  });
  return fits;
}

}  // namespace spectralcut
