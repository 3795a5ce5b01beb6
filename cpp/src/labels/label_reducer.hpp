// Parallel statistics by label, whose rounding depends on neither threads nor slabs.
#pragma once

#include "core/compiler.hpp"
#include "labels/runs.hpp"

namespace spectralcut {

/// Accumulates a `Sums` for each label in each band of rows, and adds the bands in order. `Sums`
/// starts empty, and has a method `add(const Sums&)`.
template <class Sums>
class LabelReducer {
 public:
  /// The sums of the labels that occur in one band.
  class Band {
   public:
    SPECTRALCUT_KERNEL Sums& operator[](std::int32_t label) {
      // An index that an earlier band left is recognized by its label, so none needs clearing.
      std::uint32_t& index = indices_[label];
      if (index >= labels_.size() || labels_[index] != label) index = insert(label);
      return sums_[index];
    }

   private:
    friend LabelReducer;

    SPECTRALCUT_NOINLINE std::uint32_t insert(std::int32_t label) {
      labels_.push_back(label);
      sums_.emplace_back();
      return static_cast<std::uint32_t>(labels_.size() - 1);
    }

    std::uint32_t* indices_ = nullptr;
    Vector<std::int32_t> labels_;
    Vector<Sums> sums_;
  };

  LabelReducer(Index label_count, Index row_count, Index band_rows)
      : totals_(label_count), row_count_(row_count), band_rows_(band_rows) {}

  /// Calls `accumulate(first, end, band)` in parallel for ranges that cover the next rows, up to
  /// `end_row`.
  void add_rows(Index end_row, int threads, FunctionRef<void(Index, Index, Band&)> accumulate) {
    const auto label_count = static_cast<Index>(totals_.size());
    const Index band_count = divide_up(row_count_, band_rows_);
    const int worker_count = count_workers(threads, band_count);
    Vector<Vector<std::uint32_t>> indices(worker_count);
    // With many labels, the bands are merged in batches, whose sums stay in the cache.
    const Index batch_size =
        std::max<Index>(4 * worker_count, band_count * kBatchLabels / (label_count + 1));
    while (next_row_ < end_row) {
      const Index first_band = next_row_ / band_rows_;
      const Index end = std::min(end_row, (first_band + batch_size) * band_rows_);
      const Index task_count = divide_up(end, band_rows_) - first_band;
      bands_.resize(std::max<std::size_t>(bands_.size(), task_count));
      parallel_for(task_count, worker_count, [&](Index task, int worker) {
        Band band = std::move(bands_[task]);  // Adjacent elements of `bands_` share cache lines.
        indices[worker].resize(label_count);
        band.indices_ = indices[worker].data();
        band.labels_.reserve(std::min(label_count, kInitialCapacity));
        band.sums_.reserve(std::min(label_count, kInitialCapacity));
        for (std::uint32_t i = 0; i < band.labels_.size(); ++i) band.indices_[band.labels_[i]] = i;
        const Index first = (first_band + task) * band_rows_;
        accumulate(std::max(first, next_row_), std::min(first + band_rows_, end), band);
        bands_[task] = std::move(band);
      });
      next_row_ = end;
      // A band that continues in the next slab becomes the first.
      const bool is_last_band_open = end < row_count_ && end % band_rows_ != 0;
      merge_bands(task_count - (is_last_band_open ? 1 : 0), worker_count);
      if (is_last_band_open) std::swap(bands_[0], bands_[task_count - 1]);
    }
    if (next_row_ == row_count_) bands_.clear();
  }

  /// They are complete once all rows have been added.
  const Vector<Sums>& get_totals() const { return totals_; }
  Vector<Sums> release_totals() { return std::move(totals_); }

 private:
  static constexpr Index kBatchLabels = 1 << 14;
  static constexpr Index kInitialCapacity = 128;

  /// Adds the first `band_count` bands to the totals, and empties them.
  void merge_bands(Index band_count, int threads) {
    constexpr Index kMinTaskSize = 512;
    const auto end = bands_.begin() + band_count;
    Index size = 0;
    std::for_each(bands_.begin(), end, [&](const Band& band) { size += band.labels_.size(); });
    // Groups of 256 labels are assigned in turn to the tasks, whose number is a power of two.
    const Index task_count = Index{1}
                             << find_highest_bit(count_workers(threads, size / kMinTaskSize));
    parallel_for(task_count, threads, [&](Index task, int) {
      std::for_each(bands_.begin(), end, [&](const Band& band) {
        for (std::size_t i = 0; i < band.labels_.size(); ++i) {
          const std::int32_t label = band.labels_[i];
          if ((label / 256 & (task_count - 1)) == task) totals_[label].add(band.sums_[i]);
        }
      });
    });
    std::for_each(bands_.begin(), end, [](Band& band) {
      band.labels_.clear();
      band.sums_.clear();
    });
  }

  Vector<Sums> totals_;
  Vector<Band> bands_;
  Index row_count_;
  Index band_rows_;
  Index next_row_ = 0;
};

/// Returns the sums of `label_count` labels after `accumulate(position, row, band)` for each row of
/// `shape`. `position` is that of the row's first pixel.
template <class Sums, class Accumulate>
Vector<Sums> reduce_rows(const Index3& shape, Index label_count, int threads,
                         Accumulate&& accumulate) {
  const Box box{{}, shape};
  LabelReducer<Sums> reducer(label_count, box.rows(), get_band_rows(shape[2]));
  reducer.add_rows(box.rows(), threads, [&](Index first, Index end, auto& band) {
    Index3 position = box.row_start(first);
    for (Index row = first; row < end; ++row) {
      accumulate(position, row, band);
      if (++position[1] == shape[1]) position = {position[0] + 1, 0, 0};
    }
  });
  return reducer.release_totals();
}

}  // namespace spectralcut
