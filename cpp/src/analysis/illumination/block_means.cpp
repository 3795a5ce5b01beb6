#include "analysis/illumination/block_means.hpp"

#include <cmath>
#include <limits>

#include "core/parallel.hpp"
#include "filters/block_averager.hpp"
#include "image/sample_types.hpp"

namespace spectralcut {
namespace {

constexpr Index kDefaultBlockSize = 8;
/// A plane with fewer blocks than this along its longer axis gets smaller blocks, because no block
/// would otherwise be pure background.
constexpr Index kMinBlocksPerAxis = 16;
/// One megabyte of means. A 2,900-pixel square still has blocks of the default size.
constexpr Index kMaxBlocks = Index{1} << 17;
/// When the blocks of a volume reach this width, they grow along z instead.
constexpr Index kMaxVolumeBlockSize = 32;

/// The number of columns that are summed together over a band of rows.
constexpr Index kStripWidth = 1024;

/// Averages rows of blocks, one strip of whole blocks at a time. Each task has its own instance.
template <class T>
class BandAverager {
 public:
  BandAverager(const GraySource& image, const BlockLayout& layout)
      : image_(image),
        layout_(layout),
        strip_blocks_(divide_up(std::min(kStripWidth, layout.x.pixels), layout.x.size)),
        averager_(1, std::min((strip_blocks_ + 1) * layout.x.size, layout.x.pixels)) {}

  void average(Index plane, Index row, double* means) {
    const BlockAxis& x = layout_.x;
    for (Index first = 0; first < x.blocks(); first += strip_blocks_) {
      const Index last = std::min(first + strip_blocks_, x.blocks()) - 1;
      add_rows(plane, row, x.start(first), x.start(last + 1));
      finish(0, x.size, last - first, means + first);
      // The last block of a row is wider.
      finish(x.start(last) - x.start(first), x.start(last + 1) - x.start(last), 1, means + last);
    }
  }

 private:
  void add_rows(Index plane, Index row, Index left, Index right) {
    GraySource::Buffers buffers;
    averager_.clear();
    for (Index z = layout_.z.start(plane), back = layout_.z.start(plane + 1); z < back; ++z) {
      for (Index y = layout_.y.start(row), bottom = layout_.y.start(row + 1); y < bottom; ++y) {
        for (Index x = left; x < right; x += GraySource::kRun) {
          const Index count = std::min(GraySource::kRun, right - x);
          const auto run =
              image_.read((z * layout_.y.pixels + y) * layout_.x.pixels + x, count, buffers);
          averager_.add(static_cast<const T*>(run.gray), 0, run.valid, x - left, count);
        }
      }
    }
  }

  void finish(Index column, Index width, Index blocks, double* means) {
    averager_.template average<double>(0, column, width, blocks, nullptr,
                                       std::numeric_limits<double>::quiet_NaN(), means);
  }

  const GraySource& image_;
  const BlockLayout& layout_;
  Index strip_blocks_;
  BlockAverager<RealFor<T>, true> averager_;
};

}  // namespace

BlockLayout::BlockLayout(const Dims& shape) {
  for (const Index extent : shape) {
    if (extent == 1) continue;
    z.pixels *= y.pixels;
    y.pixels = x.pixels;
    x.pixels = extent;
  }
  x.size = y.size = kDefaultBlockSize;
  while (x.size > 2 && std::max(x.blocks(), y.blocks()) < kMinBlocksPerAxis) x.size = y.size /= 2;
  while (z.blocks() * y.blocks() * x.blocks() > kMaxBlocks) {
    if (x.size >= kMaxVolumeBlockSize && z.blocks() > 1) {
      z.size *= 2;
    } else {
      x.size = y.size *= 2;
    }
  }
}

Array<double> compute_block_means(const GraySource& image, const BlockLayout& layout, int threads) {
  Array<double> means(Box{{}, {layout.z.blocks(), layout.y.blocks(), layout.x.blocks()}});
  const Index bands = means.depth() * means.height();

  const Index pixels = image.shape().product();
  const Index bands_per_task = divide_up(get_pixels_per_task(pixels), pixels / bands);
  visit_sample_type(image.type(), [&](auto zero) {
    parallel_chunks(bands, bands_per_task, threads, [&](Index first, Index count, int) {
      BandAverager<decltype(zero)> averager(image, layout);
      for (Index band = first; band < first + count; ++band) {
        averager.average(band / means.height(), band % means.height(), means.row(band));
      }
    });
  });
  return means;
}

}  // namespace spectralcut
