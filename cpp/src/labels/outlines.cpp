// Every run has a left edge, which a ring traverses upwards, and a right edge, which it traverses
// downwards. On the line between two rows, the edges of one component pair up from left to right,
// and these pairs link the edges into rings.
#include "spectralcut/outlines.hpp"

#include <iterator>
#include <numeric>
#include <optional>
#include <utility>

#include "core/errors.hpp"
#include "image/array.hpp"
#include "image/narrow.hpp"
#include "labels/components.hpp"
#include "labels/label_runs.hpp"

namespace spectralcut {
namespace {

/// 2 * run index for the left edge, plus 1 for the right edge.
using Edge = std::uint32_t;
constexpr Edge kNoEdge = ~Edge{0};
constexpr Index kTaskCount = 64;
constexpr Index kMinParallelRuns = 2048;

std::int32_t get_run(Edge edge) { return static_cast<std::int32_t>(edge / 2); }
bool is_right_edge(Edge edge) { return edge % 2 == 1; }
Edge get_left_edge(std::int32_t run) { return 2 * static_cast<Edge>(run); }

std::int32_t get_column(const Runs& runs, Edge edge) {
  return is_right_edge(edge) ? runs[get_run(edge)].end : runs[get_run(edge)].first;
}

/// The successor of an edge in its ring, and the line between two rows on which they meet.
struct Link {
  Edge next;
  std::int32_t y;
};

/// Writes the links on the lines [`first`, `end`), where line y lies above row y. `unpaired` is
/// kNoEdge for each component, before and after the call.
void link_edges(const Runs& runs, const Components& components, Index first, Index end,
                Edge* unpaired, Link* links) {
  // Left edges sort first within a column. So where a component touches itself diagonally, each
  // ring turns around its hole and not around the pixel, where it would touch itself.
  const auto is_before = [&](Edge a, Edge b) {
    return std::pair(get_column(runs, a), is_right_edge(a)) <
           std::pair(get_column(runs, b), is_right_edge(b));
  };
  Vector<Edge> above, below, line;
  for (Index y = std::max<Index>(first - 1, 0); y < end; ++y, above.swap(below)) {
    const Edge first_below = get_left_edge(runs.row_start(y));
    const Edge end_below = get_left_edge(runs.row_start(std::min(y + 1, runs.rows())));
    below.clear();
    for (Edge edge = first_below; edge < end_below; ++edge) {
      below.push_back(edge);
      if (edge > first_below && is_before(edge, edge - 1)) std::swap(below.back(), below.end()[-2]);
    }
    if (y < first) continue;
    line.clear();
    std::merge(above.begin(), above.end(), below.begin(), below.end(), std::back_inserter(line),
               is_before);
    for (const Edge edge : line) {
      Edge& other = unpaired[components.run_components[get_run(edge)]];
      if (other == kNoEdge) {
        other = edge;
        continue;
      }
      const bool arrives = is_right_edge(edge) == (edge < first_below);
      links[arrives ? edge : other] = {arrives ? other : edge, static_cast<std::int32_t>(y)};
      other = kNoEdge;
    }
  }
}

/// The rings of consecutive polygons.
struct Rings {
  Vector<std::int32_t> points;
  Vector<Index> ring_ends;     ///< In points.
  Vector<Index> polygon_ends;  ///< In rings.

  /// Appends the corners of the ring from `start` on, and its first one again. Erases its links.
  void trace(const Runs& runs, Edge start, bool is_transposed, Link* links) {
    const auto first = static_cast<Index>(points.size());
    for (Edge edge = start; links[edge].next != kNoEdge;) {
      const std::int32_t y = links[edge].y;
      const std::int32_t from = get_column(runs, edge);
      edge = std::exchange(links[edge].next, kNoEdge);
      const std::int32_t to = get_column(runs, edge);
      if (from == to) continue;
      for (const std::int32_t coordinate : {from, y, to, y}) points.push_back(coordinate);
    }
    points.insert(points.end(), {points[first], points[first + 1]});
    // This exchanges x and y, and restores the sign of the area.
    if (is_transposed) std::reverse(points.begin() + first, points.end());
    ring_ends.push_back(static_cast<Index>(points.size() / 2));
  }
};

/// Returns the components in the order of their labels, by a counting sort, and sets
/// `result.label_starts`.
Vector<std::int32_t> sort_components(const Runs& runs, const RunGroups& groups, std::int32_t count,
                                     Outlines& result) {
  const auto get_label = [&](std::int32_t component) {
    return runs[groups.begin(component)->run].label;
  };
  auto& starts = result.label_starts;
  starts.assign(result.labels.size() + 1, 0);
  for (std::int32_t i = 0; i < count; ++i) ++starts[get_label(i)];
  std::partial_sum(starts.begin(), starts.end(), starts.begin());
  Vector<std::int32_t> order(count);
  for (std::int32_t i = count - 1; i >= 0; --i) order[--starts[get_label(i)]] = i;
  return order;
}

/// Sets the points of `result`, and the starts of its rings and polygons.
void concatenate_rings(const Vector<Rings>& partials, int threads, Outlines& result) {
  Vector<Index> offsets;
  for (const Rings& rings : partials) {
    offsets.push_back(result.ring_starts.back());
    const Index first_ring = result.polygon_starts.back();
    for (const Index end : rings.ring_ends) result.ring_starts.push_back(offsets.back() + end);
    for (const Index end : rings.polygon_ends) result.polygon_starts.push_back(first_ring + end);
  }
  result.points.resize(2 * result.ring_starts.back());
  parallel_for(static_cast<Index>(partials.size()), threads, [&](Index i, int) {
    std::copy(partials[i].points.begin(), partials[i].points.end(), &result.points[2 * offsets[i]]);
  });
}

}  // namespace

Outlines outlines(const Slabs& label_slabs, const OutlineOptions& options) {
  if (label_slabs.shape.size() != 2) {
    fail("labels must have 2 axes, got ", label_slabs.shape.size(),
         "; outline one plane at a time");
  }
  Slabs labels = label_slabs;
  const bool is_transposed = !swap_narrow_slabs({&labels}).is_identity();
  LabelRuns encoded = encode_labels(labels, options.background, options.threads);
  const Runs& runs = encoded.runs;
  const int threads = runs.size() < kMinParallelRuns ? 1 : options.threads;
  const Components components = label_components(runs, runs.rows(), Connectivity::faces, threads);
  const Array<Link> links(make_box_2d(1, get_left_edge(runs.size())));
  const Index band_rows = get_band_rows(labels.shape[1]);
  Outlines result;
  result.labels = std::move(encoded.values);
  std::optional<RunGroups> groups;
  Vector<std::int32_t> order;
  const Index task_count = 1 + divide_up(runs.rows() + 1, band_rows);
  Vector<Vector<Edge>> unpaired(count_workers(threads, task_count));
  // The first task groups the runs, while the others link the edges of one band each.
  parallel_for(task_count, threads, [&](Index task, int worker) {
    if (task == 0) {
      groups.emplace(runs, components.count, 1, components.run_components.data());
      order = sort_components(runs, *groups, components.count, result);
      return;
    }
    unpaired[worker].resize(components.count, kNoEdge);
    link_edges(runs, components, (task - 1) * band_rows,
               std::min(task * band_rows, runs.rows() + 1), unpaired[worker].data(), links.data());
  });

  const Index chunk = components.count / kTaskCount + 1;
  Vector<Rings> partials(divide_up(components.count, chunk));
  parallel_chunks(components.count, chunk, threads, [&](Index first, Index count, int) {
    Rings rings;
    std::for_each_n(order.begin() + first, count, [&](std::int32_t component) {
      // A component's first edge is on its exterior ring.
      for (const auto* member = groups->begin(component); member < groups->end(component);
           ++member) {
        for (const Edge edge : {get_left_edge(member->run), get_left_edge(member->run) + 1}) {
          if (links[edge].next != kNoEdge) rings.trace(runs, edge, is_transposed, links.data());
        }
      }
      rings.polygon_ends.push_back(static_cast<Index>(rings.ring_ends.size()));
    });
    partials[first / chunk] = std::move(rings);
  });
  concatenate_rings(partials, threads, result);
  return result;
}

}  // namespace spectralcut
