#include "analysis/pixel_sampler.hpp"

#include <cstring>
#include <mutex>

#include "analysis/histogram/count_pixels.hpp"
#include "analysis/outliers/impulses.hpp"
#include "core/errors.hpp"

namespace spectralcut {
namespace {

/// Sets `flags` to 1 at the `levels` from `low` to `high`, and to 0 at the others.
template <class T>
SPECTRALCUT_KERNEL void flag_between(const T* levels, Index count, T low, T high,
                                     std::uint8_t* SPECTRALCUT_RESTRICT flags) {
  for (Index i = 0; i < count; ++i) flags[i] = (levels[i] >= low) & (levels[i] <= high);
}

template <class T>
SPECTRALCUT_KERNEL void convert_to_keys(const T* levels, Index count, Key* keys) {
#pragma omp simd
  for (Index i = 0; i < count; ++i) keys[i] = to_key(levels[i]);
}

/// Calls `visit(index, level)` for the valid pixels of `run` that lie in `tail`, which are few.
template <class T>
void find_in_tail(const GraySource::Run& run, Index count, const Tail& tail,
                  FunctionRef<void(Index, Key)> visit) {
  const auto* levels = static_cast<const T*>(run.gray);
  alignas(64) std::uint8_t flags[GraySource::kRun];
  dispatch<flag_between<T>>(levels, count, to_level<T>(tail.low), to_level<T>(tail.high), +flags);
  for (Index i = 0; const void* flag = std::memchr(flags + i, 1, count - i); ++i) {
    i = static_cast<const std::uint8_t*>(flag) - flags;
    if (!run.valid || run.valid[i]) visit(i, to_key(levels[i]));
  }
}

}  // namespace

Index RunPattern::get_run_start(Index period_index) const {
  const Index choice = Random(period_index).uniform_index(step) + phase;
  const Index stratum = period_index * step + choice - (choice < step ? 0 : step);
  return length * (stratum * stride + Random(~stratum).uniform_index(stride));
}

SamplingPlan::SamplingPlan(const Dims& extent) {
  for (const Index length : extent) {
    if (length > 1) shape_ = {shape_[0] * shape_[1], shape_[2], length};
  }
  for (int axis = 0; axis < 3; ++axis)
    grid_shape_[axis] = std::min<Index>(shape_[axis], shape_[0] > 1 ? 12 : 24);
  const Index pixels = count_elements(shape_);
  strips_ = {pixels / kStripLength,
             std::clamp(pixels / (4 * kStripLength), kMaxStrips / 4, kMaxStrips)};
}

Vector<Index> SamplingPlan::list_grid_pixels() const {
  Vector<Index> pixels{0};
  for (int axis = 0; axis < 3; ++axis) {
    const Index count = grid_shape_[axis];
    Vector<Index> extended(pixels.size() * count);
    for (Index i = 0; i < count; ++i) {
      const Index position = i * (shape_[axis] - 1) / std::max<Index>(count - 1, 1);
      for (std::size_t j = 0; j < pixels.size(); ++j)
        extended[j * count + i] = pixels[j] * shape_[axis] + position;
    }
    pixels = std::move(extended);
  }
  return pixels;
}

bool SamplingPlan::has_histogram_sample(PixelType type) const {
  // Below this size, gathering the sample and fitting its parts takes as long as counting all
  // pixels. Wider types have more bins, whose cost does not shrink with the sample.
  const Index min_length = size_of(type) > 2 || type == PixelType::float16 ? 2048 : 1024;
  return count_elements(shape_) >= min_length * min_length;
}

RunPattern SamplingPlan::get_histogram_sample(Index step, Index phase) const {
  // The sample is an eighth of the image, and at most 131,072 pixels.
  const Index stride = std::max<Index>(count_elements(shape_) >> 17, 8);
  return {kStripLength, stride, step, phase};
}

PixelSampler::PixelSampler(const GraySource& block, const Dims& origin, const Dims& extent)
    : block_(block), origin_(origin), extent_(extent), plan_(extent) {
  const Dims& shape = block.shape();
  box_.shape = {1, 1, 1};
  for (int axis = 0; axis < extent.size() && axis < shape.size(); ++axis) {
    if (extent[axis] > 1) box_.shape = {box_.rows(), box_.shape[2], shape[axis]};
  }
  if (origin.empty()) return;
  const Dims alignment = BlockHistogram::alignment(extent);
  bool fits = origin.size() == shape.size() && extent.size() == shape.size();
  for (int axis = 0; fits && axis < shape.size(); ++axis) {
    const Index end = origin[axis] + shape[axis];
    fits = origin[axis] >= 0 && origin[axis] % alignment[axis] == 0 && end <= extent[axis] &&
           (end == extent[axis] || end % alignment[axis] == 0);
  }
  if (!fits) fail("a block must lie within its extent, and start and end at the alignment");
}

Index PixelSampler::to_block_index(Index pixel) const {
  if (origin_.empty()) return pixel;
  Index block_index = 0;
  Index stride = 1;
  for (int axis = extent_.size() - 1; axis >= 0; pixel /= extent_[axis--]) {
    const Index position = pixel % extent_[axis] - origin_[axis];
    if (position < 0 || position >= block_.shape()[axis]) return -1;
    block_index += position * stride;
    stride *= block_.shape()[axis];
  }
  return block_index;
}

Index PixelSampler::to_image_index(Index pixel) const {
  if (origin_.empty()) return pixel;
  Index image_index = 0;
  Index stride = 1;
  for (int axis = extent_.size() - 1; axis >= 0; pixel /= block_.shape()[axis--]) {
    image_index += (pixel % block_.shape()[axis] + origin_[axis]) * stride;
    stride *= extent_[axis];
  }
  return image_index;
}

void PixelSampler::read(Index first, Index count, Key* keys, std::uint8_t* valid) const {
  GraySource::Buffers buffers;
  const Index stride = origin_.empty() ? count : 1;  // a run may leave a block
  for (Index done = 0; done < count; done += stride) {
    const Index block_index = to_block_index(first + done);
    if (block_index < 0) continue;
    const GraySource::Run run = block_.read(block_index, stride, buffers);
    visit_sample_type(block_.type(), [&](auto zero) {
      using T = decltype(zero);
      dispatch<convert_to_keys<T>>(static_cast<const T*>(run.gray), stride, keys + done);
    });
    run.valid ? std::copy_n(run.valid, stride, valid + done) : std::fill_n(valid + done, stride, 1);
  }
}

void PixelSampler::read_strips(KeySamples out) const {
  for (Index strip = 0, position = 0; strip < plan_.strip_count();
       ++strip, position += SamplingPlan::kStripLength) {
    read(plan_.strip_start(strip), SamplingPlan::kStripLength, out.keys + position,
         out.valid + position);
  }
}

void PixelSampler::read_grid(KeySamples out) const {
  for (const Index pixel : plan_.list_grid_pixels()) read(pixel, 1, out.keys++, out.valid++);
}

template <class Visit>
void PixelSampler::for_each_run(const RunPattern& pattern, Index first, Index end,
                                const Visit& visit) const {
  const Index period = pattern.period();
  // A span is contiguous in both the block and the image.
  for (Index span_end = 0; first < end; first = span_end) {
    span_end = origin_.empty() ? end : std::min(end, (first / box_.shape[2] + 1) * box_.shape[2]);
    const Index offset = to_image_index(first) - first;
    for (Index i = (first + offset) / period; i * period < span_end + offset; ++i) {
      const Index start = pattern.get_run_start(i) - offset;
      const Index count = std::min(start + pattern.length, span_end) - std::max(start, first);
      if (count > 0) visit(std::max(start, first), count);
    }
  }
}

void PixelSampler::count_part(Index part, const Selection& selection,
                              Workspace::Memory& memory) const {
  const RunPattern pattern = plan_.get_histogram_sample(BlockHistogram::kPartCount, part);
  const Index capacity =
      pattern.length * divide_up(count_elements(plan_.shape()), pattern.period());
  ImageView sample;
  sample.type = block_.type() == PixelType::float16 ? PixelType::float32 : block_.type();
  const Index bytes = size_of(sample.type);
  memory.sample.resize(make_box_2d(1 + bytes, capacity));
  std::uint8_t* valid = memory.sample.data();
  std::uint8_t* levels = valid + capacity;
  std::fill_n(valid, capacity, 1);
  Index size = 0;
  GraySource::Buffers buffers;
  Vector<std::pair<Index, Index>> runs;
  runs.reserve(capacity / pattern.length);
  for_each_run(pattern, 0, count_elements(box_.shape),
               [&](Index first, Index count) { runs.emplace_back(first, count); });
  bool is_packed = false;
  for (auto run = runs.begin(); run != runs.end();) {
    // One read covers several runs if it copies nothing, and has no floats to test for NaN.
    const Index start = run->first;
    const auto get_span = [&](auto last) { return last->first + last->second - start; };
    auto end = run + 1;
    while (is_packed && end != runs.end() && get_span(end) <= GraySource::kRun) ++end;
    const GraySource::Run span = block_.read(start, get_span(end - 1), buffers);
    is_packed = span.gray != buffers.gray && !is_float(sample.type);
    if (span.valid) sample.mask = valid;
    for (; run != end; size += run++->second) {
      if (runs.end() - run > 16) prefetch(span.gray, (run[16].first - start) * bytes);
      const Index offset = run->first - start;
      std::memcpy(levels + size * bytes, static_cast<const char*>(span.gray) + offset * bytes,
                  run->second * bytes);
      if (span.valid) std::copy_n(span.valid + offset, run->second, valid + size);
    }
  }
  sample.data = levels;
  sample.shape = {size};
  memory.fitted.clear();
  if (size > 0) count_pixels(memory.fitted, ImageGray(sample), selection, memory, 1);
  memory.fitted.state.type = block_.type();
  memory.fitted.state.flattening = block_.flattening();
}

bool PixelSampler::is_isolated(Index block_index, double level, double median) const {
  Index3 position = box_.row_start(block_index / box_.shape[2]);
  position[2] = block_index % box_.shape[2];
  const Index3 tile_shape{1, kTile, kTile};
  const Box tile = Box{position, {1, 1, 1}}.downscaled(tile_shape).upscaled(tile_shape);
  return spectralcut::is_isolated(position, level, median, tile.intersected(box_),
                                  [&](const Index3& start, Index count, double* values) {
                                    read_doubles(block_, box_.index_of(start), count, values);
                                  });
}

void PixelSampler::search_tails(const Tails& tails, int threads,
                                FunctionRef<void(const TailPixel&)> visit) const {
  const auto to_double = [&](Key key) { return to_value_of_type(key, block_.type()).as<double>(); };
  const auto find =
      visit_sample_type(block_.type(), [](auto zero) { return &find_in_tail<decltype(zero)>; });
  const double median = to_double(tails.median);
  std::mutex mutex;
  // Searches each tail that has this `stride`.
  const auto search = [&](Index stride) {
    // Long runs are faster than every second or third short one.
    const RunPattern pattern = tails.is_sampled ? plan_.get_histogram_sample(stride)
                               : stride < 4     ? RunPattern{GraySource::kRun}
                                                : RunPattern{kTile, stride};
    const Index pixels = count_elements(box_.shape);
    const Index chunk = std::max(Index{1} << 17, kTile * pattern.period());
    parallel_chunks(pixels, chunk, threads, [&](Index start, Index length, int) {
      GraySource::Buffers buffers;
      for_each_run(pattern, start, start + length, [&](Index first, Index count) {
        const GraySource::Run run = block_.read(first, count, buffers);
        for (const Tail& tail : tails.ranges) {
          if (tail.stride != stride) continue;
          find(run, count, tail, [&](Index i, Key key) {
            const TailPixel pixel{key, is_isolated(first + i, to_double(key), median)};
            const std::scoped_lock lock(mutex);
            visit(pixel);
          });
        }
      });
    });
  };
  const auto& [low, high] = tails.ranges;
  if (low.stride > 0) search(low.stride);
  if (high.stride > 0 && high.stride != low.stride) search(high.stride);
}

}  // namespace spectralcut
