// Builds the hierarchy: superpixels, their graph, its spectral embedding, and greedy merging.
#include "spectralcut/regions.hpp"

#include <cmath>
#include <utility>

#include "core/errors.hpp"
#include "engines/regions/upsample.hpp"
#include "features/hierarchy/merging.hpp"
#include "image/narrow.hpp"

namespace spectralcut {
namespace engines::regions {
namespace {

// Larger images are downsampled to about this size, so edges and texture are measured at one scale.
constexpr double kWorkingPixels = 160'000;
// Chroma below this value, in working-image units, is invisible.
constexpr float kVisibleChroma = 3.0F;
// Regions differ less without color, so the scales of a gray image are multiplied by this.
constexpr float kGrayScaleGain = 3.0F;
// Runs index pixels with 32 bits, and strips may extend slightly past the image.
constexpr Index kMaxPixels = 2'000'000'000;

void check_image(const ImageView& image) {
  if (image.shape.size() != 2) {
    fail("image must have 2 spatial axes, got ", image.shape.size(),
         "; specify the axis of the bands with channel_axis, or use segment for volumes");
  }
  if (image.pixels() > kMaxPixels) {
    fail("image must have at most ", kMaxPixels, " pixels for regions, got ", image.pixels());
  }
}

Box find_valid_bounds(const PixelReader& reader) {
  const Index height = reader.image().shape[0];
  const Index width = reader.image().shape[1];
  if (!reader.may_be_invalid()) return make_box_2d(height, width);
  Index left = width;
  Index right = 0;
  Index top = height;
  Index bottom = 0;
  std::array<std::uint8_t, PixelReader::kRun> buffer{};
  const auto is_set = [](std::uint8_t byte) { return byte != 0; };
  for (Index y = 0; y < height; ++y) {
    poll_interrupt();
    for (Index x = 0; x < width; x += PixelReader::kRun) {
      const Index count = std::min(PixelReader::kRun, width - x);
      Index first = 0;
      Index end = count;
      if (const std::uint8_t* valid = reader.read_validity(y * width + x, count, buffer.data())) {
        first = std::find_if(valid, valid + count, is_set) - valid;
        if (first == count) continue;
        while (valid[end - 1] == 0) --end;
      }
      left = std::min(left, x + first);
      right = std::max(right, x + end);
      top = std::min(top, y);
      bottom = y + 1;
    }
  }
  return make_box_2d(bottom - top, right - left, top, left);
}

/// A window that is thinner than the factor is downsampled along its length only.
int choose_factor(const Index3& shape) {
  return static_cast<int>(std::lround(
      std::max({1.0, std::sqrt(static_cast<double>(count_elements(shape)) / kWorkingPixels),
                static_cast<double>(std::max(shape[1], shape[2])) / kWorkingPixels})));
}

bool is_gray(const ImageView& source, const Array<float>& colors) {
  const auto is_invisible = [](float chroma) { return std::abs(chroma) < kVisibleChroma; };
  return source.channels == 1 ||
         (source.rgb && std::all_of(colors.data(1), colors.end(), is_invisible));
}

/// Converts the `runs` of `window` to the stored form, which covers all pixels of `shape`.
std::vector<RegionHierarchy::Run> encode_runs(const Runs& runs, const Box& window,
                                              const Dims& shape) {
  const auto width = static_cast<int>(shape[1]);
  std::vector<RegionHierarchy::Run> encoded;
  encoded.reserve(runs.size());
  const auto pad_to = [&](int end) {
    if (end > (encoded.empty() ? 0 : encoded.back().end)) encoded.push_back({end, kNoSuperpixel});
  };
  for (int y = 0; y < shape[0]; ++y) {
    const int left = y * width + static_cast<int>(window.first[2]);
    if (const Index row = y - window.first[1]; row >= 0 && row < window.shape[1]) {
      for (std::int32_t i = runs.row_start(row); i < runs.row_start(row + 1); ++i) {
        pad_to(left + runs[i].first);
        encoded.push_back({left + runs[i].end, runs[i].label});
      }
    }
    pad_to((y + 1) * width);
  }
  return encoded;
}

/// Restores the axes of a hierarchy of a swapped image, and renumbers its leaves in raster order.
RegionHierarchy unswap_hierarchy(const RegionHierarchy& hierarchy, const AxisSwap& swap,
                                 int threads) {
  const Dims shape = swap.apply(hierarchy.shape());
  const Box box{{}, to_index3(shape)};
  const Array<std::int32_t> swapped(box), labels(box);  // one more than the leaves
  RegionOptions finest;
  finest.count = hierarchy.max_count();
  finest.threads = threads;
  hierarchy.write_labels(finest, swapped.data());
  copy_unswapped(swap, shape, swapped.data(), labels.data(), threads);
  Runs runs(labels.data(), box.shape, 0);
  std::vector<std::int32_t> new_index(hierarchy.max_count(), kNoSuperpixel);
  std::int32_t next = 0;
  runs.relabel([&](std::int32_t i) {
    std::int32_t& index = new_index[runs[i].label - 1];
    return index == kNoSuperpixel ? index = next++ : index;
  });
  std::vector<RegionHierarchy::Merge> merges = hierarchy.merges();
  for (RegionHierarchy::Merge& merge : merges)
    merge = {new_index[merge.kept], new_index[merge.absorbed], merge.scale};
  return {shape, encode_runs(runs, box, shape), std::move(merges)};
}

RegionHierarchy build_hierarchy(const ImageView& source, Index min_leaf_count, int threads) {
  if (const AxisSwap swap(source.shape); !swap.is_identity())
    return unswap_hierarchy(build_hierarchy(swap.apply(source), min_leaf_count, threads), swap,
                            threads);
  const WorkingImageReader reader(source, threads);
  const Box window = find_valid_bounds(reader.source().pixels());
  const int factor = choose_factor(window.shape);
  const WorkingImage image = reader.read(window, factor);
  Oversegmentation leaves = oversegment_image(image, threads);
  // If there are too few superpixels, finer ones are computed, as far as the pixels allow.
  Runs& runs = leaves.superpixels;
  for (Index count = leaves.nominal_count;;) {
    if (factor > 1)
      runs = upsample_superpixels(runs, count, image, reader.source(), window, factor, threads);
    if (min_leaf_count == 1 || runs.label_count() >= min_leaf_count || count >= image.valid_count)
      break;
    count = std::max(count, min_leaf_count) * 3 / 2;
    runs = compute_superpixels(image, count, threads);
  }
  leaves.shape = window.shape;
  leaves.factor = factor;

  RegionGraph graph = build_region_graph(image, leaves, threads);
  std::vector<RegionHierarchy::Merge> merges;
  std::vector<RegionHierarchy::Run> stored_runs;
  float gain = 1;
  // Merging is sequential, so all that does not depend on it runs meanwhile.
  parallel_for(2, threads, [&](Index task, int) {
    if (task == 0) {
      for (const RegionMerge& merge :
           compute_merge_sequence(std::move(graph), leaves.nominal_count))
        merges.push_back({merge.kept, merge.absorbed, merge.scale});
    } else {
      stored_runs = encode_runs(runs, window, source.shape);
      gain = is_gray(source, image.colors) ? kGrayScaleGain : 1;
    }
  });
  for (RegionHierarchy::Merge& merge : merges) merge.scale *= gain;
  return {source.shape, std::move(stored_runs), std::move(merges)};
}

}  // namespace
}  // namespace engines::regions

RegionHierarchy build_region_hierarchy(const ImageView& image, const RegionOptions& options) {
  options.validate();
  engines::regions::check_image(image);
  const Index min_leaf_count = options.count.value_or(1);
  require_between<Index>("count", min_leaf_count, 1, kMaxRegionCount);
  return engines::regions::build_hierarchy(image, min_leaf_count, options.threads);
}

Regions regions(const ImageView& image, const RegionOptions& options) {
  return {std::make_shared<const RegionHierarchy>(build_region_hierarchy(image, options)), options};
}

}  // namespace spectralcut
