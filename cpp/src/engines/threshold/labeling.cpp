#include "engines/threshold/labeling.hpp"

#include <algorithm>
#include <mutex>
#include <numeric>

#include "core/parallel.hpp"
#include "core/vector_math.hpp"
#include "image/label_writer.hpp"
#include "image/sample_types.hpp"

namespace spectralcut::engines::threshold {
namespace {

/// The number of thresholds that one pass compares.
constexpr int kGroup = 4;

using Label = std::uint8_t;

/// Thresholds converted to T. `base_label` counts those below the range of T. The array is padded
/// with the maximum of T, which no pixel exceeds.
template <class T>
struct TypedThresholds {
  std::array<T, 256 + kGroup> values;
  int size = 0;
  Label base_label = 0;

  explicit TypedThresholds(const std::vector<Value>& thresholds) {
    for (const Value& threshold : thresholds) {
      if (const auto value = floor_to<T>(threshold)) {
        values[size++] = *value;
      } else {
        ++base_label;
      }
    }
    std::fill_n(values.begin() + size, kGroup, std::numeric_limits<T>::max());
  }
};

/// Sets `out` to `start` plus the number of the N thresholds that each level exceeds. `start` is a
/// label or an array of labels. Where `valid` is zero, it writes kInvalid; `valid` may be null.
template <int N, class T, class Start>
SPECTRALCUT_KERNEL void add_exceeded(const T* levels, const Label* valid, Index count,
                                     const T* typed_thresholds, Start start, Label* out) {
  T local[N];
  std::copy_n(typed_thresholds, N, local);
  const auto label_range = [&](Index first, Index length) SPECTRALCUT_KERNEL_LAMBDA {
#pragma omp simd
    for (Index i = 0; i < length; ++i) {
      Label label;
      if constexpr (std::is_pointer_v<Start>) {
        label = start[first + i];
      } else {
        label = start;
      }
      const T level = levels[first + i];
      SPECTRALCUT_UNROLL(4)
      for (int j = 0; j < N; ++j) label += level > local[j];
      out[first + i] = label;
    }
    if (!valid) return;
    prefetch(valid + first, GraySource::kRun);
#pragma omp simd
    for (Index i = 0; i < length; ++i) out[first + i] |= valid[first + i] ? 0 : kInvalid;
  };
  // A load stalls if the low bits of its address match those of a recent store. That triples the
  // time if the labels start a few bytes after the image modulo a page, as malloc often puts them.
  const bool is_backward =
      (reinterpret_cast<std::uintptr_t>(out) - reinterpret_cast<std::uintptr_t>(levels)) % 4096 <
      2048;
  const Index line = 64;
  const Index end = count / line * line;
  const auto bytes = static_cast<Index>(sizeof(T));
  for (Index done = 0; done < end; done += line) {
    // Prefetching the next run's pixels and labels saves a third of the time on a large image.
    for (Index i = 0; i < bytes; ++i) prefetch(levels + done, bytes * GraySource::kRun + i * line);
    prefetch(out + done, GraySource::kRun);
    label_range(is_backward ? end - line - done : done, line);
  }
  label_range(end, count - end);
}

/// `out` may alias `levels`, so only the last pass writes it.
template <class T>
SPECTRALCUT_KERNEL void label_run(const T* levels, const Label* valid, Index count,
                                  const TypedThresholds<T>& typed_thresholds, Label* out) {
  const T* values = typed_thresholds.values.data();
  if (typed_thresholds.size <= 1) {
    add_exceeded<1>(levels, valid, count, values, typed_thresholds.base_label, out);
  } else if (typed_thresholds.size <= kGroup) {
    add_exceeded<kGroup>(levels, valid, count, values, typed_thresholds.base_label, out);
  } else {
    alignas(64) Label partial[GraySource::kRun];
    std::fill_n(partial, count, typed_thresholds.base_label);
    for (int done = 0; done < typed_thresholds.size; done += kGroup) {
      const bool is_last = done + kGroup >= typed_thresholds.size;
      add_exceeded<kGroup>(levels, is_last ? valid : nullptr, count, values + done, +partial,
                           is_last ? out : partial);
    }
  }
}

/// Counts in byte-wide lanes, which a run is too short to overflow.
SPECTRALCUT_KERNEL Index count_equal(const Label* labels, Index count, Label label) {
  std::array<std::uint8_t, 64> lanes{};
  const auto lane_count = static_cast<Index>(lanes.size());
  static_assert(GraySource::kRun / 64 < 256);
  Index i = 0;
  for (; i + lane_count <= count; i += lane_count) {
#pragma omp simd
    for (Index lane = 0; lane < lane_count; ++lane) lanes[lane] += labels[i + lane] == label;
  }
  return std::accumulate(lanes.begin(), lanes.end(), 0) +
         std::count(labels + i, labels + count, label);
}

}  // namespace

void label_pixels(const GraySource& source, const std::vector<Value>& thresholds,
                  const LabelView& labels, int threads, std::vector<std::uint64_t>* counts) {
  const LabelWriter writer(source.shape(), labels);
  const Index pixels = source.shape().product();
  const int classes = static_cast<int>(thresholds.size()) + 1;
  if (counts) counts->assign(classes, 0);
  std::mutex counts_lock;
  visit_sample_type(source.type(), [&](auto zero) {
    using T = decltype(zero);
    const TypedThresholds<T> typed_thresholds(thresholds);
    // Labeling is fast, so a task must be larger to amortize the threading overhead.
    const Index chunk = std::max(Index{1} << 17, get_pixels_per_task(pixels));
    parallel_chunks(pixels, chunk, threads, [&](Index start, Index length, int) {
      GraySource::Buffers buffers;
      alignas(64) Label buffer[GraySource::kRun];
      std::uint64_t local_counts[256];
      std::fill_n(local_counts, classes, 0);
      for (Index first = start; first < start + length; first += GraySource::kRun) {
        const Index count = std::min(GraySource::kRun, start + length - first);
        const GraySource::Run run = source.read(first, count, buffers);
        writer.write(first, count, buffer, [&](Label* out) {
          dispatch<label_run<T>>(static_cast<const T*>(run.gray), run.valid, count,
                                 typed_thresholds, out);
          if (!counts) return;
          local_counts[0] += count - (run.valid ? dispatch<count_equal>(out, count, kInvalid) : 0);
          for (int label = 1; label < classes; ++label) {
            const Index label_count = dispatch<count_equal>(out, count, static_cast<Label>(label));
            local_counts[label] += label_count;
            local_counts[0] -= label_count;
          }
        });
      }
      if (!counts) return;
      const std::lock_guard<std::mutex> lock(counts_lock);
      for (int label = 0; label < classes; ++label) (*counts)[label] += local_counts[label];
    });
  });
}

}  // namespace spectralcut::engines::threshold
