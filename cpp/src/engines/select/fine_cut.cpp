#include "engines/select/fine_cut.hpp"

#include <cmath>
#include <cstring>

#include "features/codebook.hpp"
#include "image/tiles.hpp"

namespace spectralcut::engines::select {
namespace {

// The side of a tile in source pixels, and its lower limit in blocks.
constexpr Index kTilePixels = 96;
constexpr Index kMinTileBlocks = 4;

Runs encode_box(const Box& box) {
  Runs runs;
  for (Index y = 0; y < box.end(1); ++y) {
    if (y >= box.first[1])
      runs.add({static_cast<std::int32_t>(box.first[2]), static_cast<std::int32_t>(box.end(2)), 0});
    runs.end_row();
  }
  return runs;
}

bool has_foreground(ArrayView<std::uint8_t> mask, const Box& pixels) {
  for (Index row = 0; row < pixels.shape[1]; ++row) {
    if (std::memchr(mask.at(pixels.row_start(row)), 1, pixels.shape[2]) != nullptr) return true;
  }
  return false;
}

/// Sets those of `pixels` in `mask` that are valid and lie in `blocks`.
void fill_blocks(ArrayView<std::uint8_t> mask, const SuperpixelGraph& graph, const Runs& blocks,
                 const Box& pixels) {
  const PixelReader reader(graph.view);
  const Index left = graph.window.first[2];
  std::array<std::uint8_t, PixelReader::kRun> buffer{};
  for (Index row = pixels.first[1]; row < pixels.end(1); ++row) {
    const Index y = row - graph.window.first[1];
    std::for_each(
        blocks.row(y / graph.factor), blocks.row(y / graph.factor + 1), [&](const Run& run) {
          const Index end = std::min(left + run.end * graph.factor, pixels.end(2));
          for (Index x = std::max(left + run.first * graph.factor, pixels.first[2]); x < end;
               x += PixelReader::kRun) {
            const Index count = std::min(PixelReader::kRun, end - x);
            const std::uint8_t* valid =
                reader.read_validity(y * graph.window.shape[2] + x - left, count, buffer.data());
            std::uint8_t* output = mask.row(row) + x;
            for (Index i = 0; i < count; ++i) output[i] = valid == nullptr || valid[i] != 0;
          }
        });
  }
}

/// Labels the source pixels of the blocks along the boundary of a coarse mask.
class BoundaryRefiner {
 public:
  BoundaryRefiner(const SuperpixelGraph& graph, const ColorModel& colors, const Runs& blocks)
      : graph_(graph),
        colors_(colors),
        reader_(graph.view, graph.scale),
        coarse_(graph.labels.box(), 1, 0) {
    blocks.for_each([&](Index y, std::int32_t i) {
      std::fill_n(coarse_.row(y) + blocks[i].first, blocks[i].length(), 1);
    });
  }

  /// Returns whether both labels occur in `blocks` or next to them.
  bool is_on_boundary(const Box& blocks) const {
    const Box area = expand_within(blocks, 1, coarse_.box());
    Index foreground_count = 0;
    for (Index y = area.first[1]; y < area.end(1); ++y) {
      const std::uint8_t* row = coarse_.row(y) + area.first[2];
      foreground_count += std::count(row, row + area.shape[2], 1);
    }
    return foreground_count != 0 && foreground_count != count_elements(area.shape);
  }

  /// Cuts `tile` with a halo of one block, so that adjacent tiles agree.
  void cut_tile(const Box& tile, const Box& allowed, GridCut& solver,
                ArrayView<std::uint8_t> mask) const {
    const Box blocks = expand_within(tile, 1, coarse_.box());
    const Array<Capacity> terminals(to_window_pixels(blocks));
    const AppearanceGrid pixels = downsample_appearance(reader_, {1, 1, 1}, terminals.box(), 1);
    apply_channel_gains(graph_.view, pixels.values, 1);
    const Array<std::uint8_t> codewords = assign_codewords(pixels.values, graph_.codebook, 1);
    for (Index y = blocks.first[1]; y < blocks.end(1); ++y) {
      for (Index x = blocks.first[2]; x < blocks.end(2); ++x)
        set_terminals(y, x, codewords, terminals);
    }
    const Array<std::uint8_t> labels =
        minimize_energy(terminals, compute_edge_capacities(pixels.values, pixels.valid), solver, 1);
    const Box source_box = graph_.to_pixels(blocks);
    const Box output_box = graph_.to_pixels(tile).intersected(allowed);
    for (Index row = 0; row < output_box.shape[1]; ++row) {
      const Index first = source_box.index_of(output_box.row_start(row));
      std::uint8_t* output = mask.at(output_box.row_start(row));
      for (Index i = 0; i < output_box.shape[2]; ++i)
        output[i] |= labels[first + i] & pixels.valid[first + i];
    }
  }

 private:
  /// Returns the pixels in `blocks`, relative to the window.
  Box to_window_pixels(const Box& blocks) const {
    return blocks.upscaled({1, graph_.factor, graph_.factor})
        .intersected({{}, graph_.window.shape});
  }

  /// Returns 1 for a foreground block and -1 for a background block.
  float get_sign(Index y, Index x) const {
    return coarse_.clamped_row(y)[std::clamp<Index>(x, 0, coarse_.width() - 1)] != 0 ? 1 : -1;
  }

  /// Sets the terminal capacity of each pixel in the block at `y`, `x`: the bilinear interpolation
  /// of the coarse labels, plus the log ratio of the pixel's color.
  void set_terminals(Index y, Index x, const Array<std::uint8_t>& codewords,
                     ArrayView<Capacity> terminals) const {
    const Box block = make_box_2d(1, 1, y, x);
    const Box pixels = to_window_pixels(block);
    const std::int32_t superpixel = graph_.labels.row(y)[x];
    if (superpixel < 0 || !is_on_boundary(block)) {
      for (Index row = 0; row < pixels.shape[1]; ++row)
        std::fill_n(terminals.at(pixels.row_start(row)), pixels.shape[2],
                    get_sign(y, x) > 0 ? kHardConstraint : -kHardConstraint);
      return;
    }
    const CodewordCapacities table = to_capacities(colors_.interpolate_log_ratios(superpixel), 0);
    const auto get_offset = [&](Index i) {
      return (static_cast<float>(i) + 0.5F) / static_cast<float>(graph_.factor) - 0.5F;
    };
    for (Index row = 0; row < pixels.shape[1]; ++row) {
      const float dy = get_offset(row);
      std::array<float, 3> priors{};
      for (Index k = 0; k < 3; ++k) {
        const float sign = get_sign(y, x + k - 1);
        priors[k] = kCapacityPerLogOdds *
                    (sign + std::abs(dy) * (get_sign(dy < 0 ? y - 1 : y + 1, x + k - 1) - sign));
      }
      const Index first = terminals.box().index_of(pixels.row_start(row));
      for (Index i = 0; i < pixels.shape[2]; ++i) {
        const float dx = get_offset(i);
        const float prior = priors[1] + std::abs(dx) * (priors[dx < 0 ? 0 : 2] - priors[1]);
        terminals[first + i] =
            static_cast<Capacity>(static_cast<int>(prior) + table[codewords[first + i]]);
      }
    }
  }

  const SuperpixelGraph& graph_;
  const ColorModel& colors_;
  AppearanceReader reader_;
  Array<std::uint8_t> coarse_;
};

void write_tiles(ArrayView<std::uint8_t> mask, const SuperpixelGraph& graph,
                 const ColorModel& colors, const CoarseMask& coarse, const Box& allowed,
                 int threads) {
  const BoundaryRefiner refiner(graph, colors, coarse.blocks);
  const Box area = expand_within(graph.to_blocks(coarse.bounds), 1, graph.to_blocks(allowed));
  const Index size = std::max(kTilePixels / graph.factor, kMinTileBlocks);
  for_each_tile<GridCut>(
      area, {1, size, size}, {1, 1, 1}, threads, [&](const Box& tile, GridCut& solver) {
        if (refiner.is_on_boundary(tile)) return refiner.cut_tile(tile, allowed, solver, mask);
        fill_blocks(mask, graph, coarse.blocks, graph.to_pixels(tile).intersected(allowed));
      });
}

}  // namespace

void write_foreground(ArrayView<std::uint8_t> mask, const SuperpixelGraph& graph,
                      const Hints& hints, const ColorModel& colors, const CoarseMask& coarse,
                      int threads) {
  const Box allowed = get_allowed_pixels(hints, graph.window);
  if (graph.factor == 1) {
    fill_blocks(mask, graph, coarse.blocks, coarse.bounds);
  } else if (coarse.blocks.size() > 0) {
    write_tiles(mask, graph, colors, coarse, allowed, threads);
  }
  // If no foreground was found, the box itself is the best estimate.
  if (hints.box && hints.inside.empty() && !has_foreground(mask, allowed))
    fill_blocks(mask, graph, encode_box(graph.to_blocks(allowed)), allowed);
}

}  // namespace spectralcut::engines::select
