// In a high-resolution scan, the edges of faint strokes are too wide to stand out from the paper's
// texture. Binning the pixels doubles their gradients, and reduces the noise.
#include <atomic>

#include "engines/binarize/stages.hpp"
#include "image/label_writer.hpp"

namespace spectralcut::engines::binarize {
namespace {

/// Averages 2 by 2 pixels of two rows of `count` pairs.
SPECTRALCUT_KERNEL void bin_rows(const Byte* upper, const Byte* lower, Index count, Byte* output) {
#pragma omp simd
  for (Index i = 0; i < count; ++i)
    output[i] = (upper[2 * i] + upper[2 * i + 1] + lower[2 * i] + lower[2 * i + 1] + 2) / 4;
}

/// An odd last row or column is omitted.
ByteArray bin_page(ByteView gray, int threads) {
  ByteArray binned(make_box_2d(gray.height() / 2, gray.width() / 2));
  const Index row_count = divide_up(kTaskSize, binned.width());
  parallel_chunks(binned.height(), row_count, threads, [&](Index top, Index count, int) {
    for (Index y = top; y < top + count; ++y)
      dispatch<bin_rows>(gray.row(2 * y), gray.row(2 * y + 1), binned.width(), binned.row(y));
  });
  return binned;
}

PageCounts write_doubled_labels(ByteView binned, const GrayPage& gray, const LabelView& labels,
                                int threads) {
  const Index width = gray.intensities.width();
  const LabelWriter writer({gray.intensities.height(), width}, labels);
  std::atomic<Index> ink_count{0};
  std::atomic<Index> paper_count{0};
  parallel_chunks(gray.intensities.height(), divide_up(kTaskSize, width), threads,
                  [&](Index top, Index count, int) {
                    Vector<Byte> buffer(width);
                    for (Index y = top; y < top + count; ++y) {
                      const Byte* source = binned.row(std::min(y / 2, binned.height() - 1));
                      writer.write(y * width, width, buffer.data(), [&](Byte* row) {
                        for (Index x = 0; x < width; ++x)
                          row[x] = source[std::min(x / 2, binned.width() - 1)];
                        for (Index x = 0; !gray.valid.empty() && x < width; ++x)
                          row[x] = gray.valid.row(y)[x] ? row[x] : kInvalid;
                        ink_count += std::count(row, row + width, 0);
                        paper_count += std::count(row, row + width, 1);
                      });
                    }
                  });
  return {ink_count, paper_count};
}

}  // namespace

PageCounts retry_at_half_resolution(const PageModel& page, const PageCounts& counts,
                                    const LabelView& labels, int bin_size, int threads) {
  const ByteArray& gray = page.gray.intensities;
  const bool has_weak_edges = 2 * page.ink.gradient < 3 * page.paper.texture_gradient;
  // On a small image, a stain or show-through is more likely than a few wide letters.
  const bool is_large = gray.size() * bin_size * bin_size >= 256 * 256 &&
                        std::min(gray.height(), gray.width()) >= 64 && bin_size < 4;
  if (!has_weak_edges || !is_large || page.ink.is_blank || page.gray.is_bilevel) return counts;
  const ByteArray binned = bin_page(gray, threads);
  const ByteArray binned_labels(binned.box());
  const PageCounts found =
      binarize_with_weights({binned.data(), {binned.height(), binned.width()}},
                            binned_labels.data(), page.weights, threads, 2 * bin_size);
  // Text covers over 1% of a page. The first labels stay unless they have missed half of it.
  const bool has_lost_text = 100 * found.ink > binned.size() && 4 * found.ink > 2 * counts.ink;
  return has_lost_text ? write_doubled_labels(binned_labels, page.gray, labels, threads) : counts;
}

}  // namespace spectralcut::engines::binarize
