#include "spectralcut/select.hpp"

#include <cmath>
#include <cstring>
#include <utility>

#include "core/errors.hpp"
#include "engines/select/fine_cut.hpp"
#include "engines/select/small_targets.hpp"
#include "image/label_writer.hpp"
#include "image/narrow.hpp"

namespace spectralcut {
namespace engines::select {
namespace {

// The margins of the window around a box and around a small object, as fractions of their size.
constexpr double kBoxMargin = 0.25;
constexpr double kZoomMargin = 1;
constexpr Index kMinMarginPixels = 4;
// A smaller window is analyzed only if it divides the area by at least this.
constexpr Index kMinZoom = 6;

using SharedGraph = std::shared_ptr<const SuperpixelGraph>;

/// The segmentation of one window.
struct WindowResult {
  SharedGraph graph;
  ForegroundPosterior posterior;
  CoarseMask coarse;

  WindowResult(SharedGraph window_graph, const Hints& hints, int threads)
      : graph(std::move(window_graph)),
        posterior(estimate_posterior(*graph, hints, threads)),
        coarse(compute_coarse_mask(*graph, hints, posterior, threads)) {}
};

/// Chooses the windows to analyze. A box determines its window. With seeds alone the window is the
/// whole image, and an object that turns out to be small is segmented again in a smaller one.
class WindowSearch {
 public:
  WindowSearch(const ImageView& image, ArrayView<std::uint8_t> mask, int threads)
      : image_(image), bounds_(mask.box()), mask_(mask), threads_(threads) {}

  /// Writes the mask and returns the graph for the next call. `graph` is a previous one, or null.
  SharedGraph segment_object(Hints hints, SharedGraph graph) const {
    if (!graph || !contains(graph->window, get_allowed_pixels(hints, graph->window)) ||
        !contains(graph->window, hints.inside)) {
      graph = build_graph(hints.box ? add_margin(to_box(*hints.box), kBoxMargin) : bounds_);
    }
    segment_small_targets(*graph, hints);
    if (!hints.box && hints.inside.empty()) return graph;
    const WindowResult result =
        hints.box ? WindowResult(graph, hints, threads_) : segment_with_zoom(graph, hints);
    write_foreground(mask_, *result.graph, hints, result.posterior.colors, result.coarse, threads_);
    return result.graph;
  }

 private:
  SharedGraph build_graph(const Box& window) const {
    return std::make_shared<const SuperpixelGraph>(image_, window, threads_);
  }

  Box add_margin(const Box& box, double fraction) const {
    const auto margin = static_cast<Index>(fraction * std::sqrt(count_elements(box.shape)));
    return expand_within(box, kMinMarginPixels + margin, bounds_);
  }

  /// Returns whether the object may continue beyond the window.
  bool is_truncated(const WindowResult& result) const {
    return !contains(result.graph->window, expand_within(result.coarse.bounds, 1, bounds_));
  }

  WindowResult segment_with_zoom(const SharedGraph& graph, const Hints& hints) const {
    WindowResult best(graph, hints, threads_);
    if (is_truncated(best)) best = {build_graph(bounds_), hints, threads_};
    for (;;) {
      const Box window = add_margin(best.coarse.bounds, kZoomMargin);
      if (count_elements(window.shape) * kMinZoom > count_elements(best.graph->window.shape))
        return best;
      WindowResult next(build_graph(window), hints, threads_);
      if (is_truncated(next)) return best;
      best = std::move(next);
    }
  }

  /// Segments each small target in its own window, and removes its seeds from `hints`.
  void segment_small_targets(const SuperpixelGraph& graph, Hints& hints) const {
    constexpr Index kMaxRadius = 250;  // such a window needs no downsampling
    const Index radius =
        std::min(graph.factor * static_cast<Index>(std::sqrt(graph.mean_area) + 1), kMaxRadius);
    for (const std::vector<Point>& seeds : find_small_targets(graph, hints.inside)) {
      const Box window = expand_within(to_box(seeds[seeds.size() / 2]), radius, bounds_);
      if (!contains(window, seeds)) continue;
      const WindowResult result(build_graph(window), {{}, seeds, hints.outside}, threads_);
      if (is_truncated(result)) continue;
      write_foreground(mask_, *result.graph, {}, result.posterior.colors, result.coarse, threads_);
      hints.inside = subtract_seeds(hints.inside, seeds);
    }
  }

  const ImageView& image_;
  Box bounds_;
  ArrayView<std::uint8_t> mask_;
  int threads_;
};

/// Writes the mask of `image` and returns the graph for the next call.
SharedGraph write_mask(const ImageView& image, const Hints& hints, SharedGraph graph,
                       ArrayView<std::uint8_t> mask, int threads) {
  const AxisSwap swap(image.shape);
  if (swap.is_identity())
    return WindowSearch(image, mask, threads).segment_object(hints, std::move(graph));
  const ImageView wide = swap.apply(image);
  const Array<std::uint8_t> swapped({{}, to_index3(wide.shape)}, 1, 0);
  graph = write_mask(wide, transpose_hints(hints), std::move(graph), swapped, threads);
  // One column is contiguous in `mask`, so `write` does not always scatter its buffer.
  LabelWriter(wide.shape, {mask.data(), swap.apply(packed_strides(image.shape, 1))})
      .write(0, swapped.size(), swapped.data(),
             [&](std::uint8_t* output) { std::memmove(output, swapped.data(), swapped.size()); });
  return graph;
}

}  // namespace
}  // namespace engines::select

Cutout::Cutout(const ImageView& image, Hints hints, SharedGraph graph, int threads)
    : mask(image.pixels()), image_(image), hints_(std::move(hints)) {
  const ArrayView<std::uint8_t> pixels(mask.data(), {{}, to_index3(image.shape)});
  graph_ = engines::select::write_mask(image, hints_, std::move(graph), pixels, threads);
  for (const Point seed : hints_.inside) pixels.row(seed.row)[seed.column] = 1;
  for (const Point seed : hints_.outside) pixels.row(seed.row)[seed.column] = 0;
}

Cutout Cutout::refine(const std::vector<Point>& inside, const std::vector<Point>& outside,
                      const SelectOptions& options) const {
  return {image_, engines::select::add_seeds(image_, hints_, inside, outside), graph_,
          options.threads};
}

void check_selectable(const ImageView& image) {
  constexpr Index kMaxPixels = 2'000'000'000;  // seeds have 32-bit coordinates
  if (image.shape.size() != 2) {
    fail(
        "image must have 2 spatial axes, got ", image.shape.size(),
        "; specify the axis of the bands with channel_axis, or use segment with seeds for volumes");
  }
  if (image.pixels() > kMaxPixels) {
    fail("image must have at most ", kMaxPixels, " pixels for select, got ", image.pixels());
  }
  const PixelReader validated(image);
}

Cutout select(const ImageView& image, const Hints& hints, const SelectOptions& options) {
  check_selectable(image);
  return {image, engines::select::normalize_hints(image, hints), nullptr, options.threads};
}

}  // namespace spectralcut
