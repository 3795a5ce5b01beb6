#include "analysis/histogram/binning.hpp"

#include "analysis/histogram/bin_grid.hpp"
#include "core/errors.hpp"
#include "image/sample_types.hpp"

namespace spectralcut {
namespace {

/// The bin count for a range whose levels cannot each have their own bin.
constexpr int kDefaultBins = 4096;

/// `bin_of(key)` returns a bin, or nullopt to drop the level. `upper_key_of(bin, key)` returns the
/// key to store, given the key of the bin's highest level.
template <class BinOf, class TopOf>
void merge_bins(Histogram::State& histogram, const BinOf& bin_of, const TopOf& upper_key_of) {
  std::size_t size = 0;
  std::optional<int> previous_bin;
  for (std::size_t i = 0; i < histogram.keys.size(); ++i) {
    const Key key = histogram.keys[i];
    const std::optional<int> bin = bin_of(key);
    if (!bin) continue;
    const bool is_same_bin = bin == previous_bin;
    size -= is_same_bin;
    for (auto* column : {&histogram.counts, &histogram.outlier_counts}) {
      if (!column->empty()) (*column)[size] = (*column)[i] + (is_same_bin ? (*column)[size] : 0);
    }
    histogram.keys[size++] = upper_key_of(*bin, key);
    previous_bin = bin;
  }
  histogram.keys.resize(size);
  histogram.counts.resize(size);
  if (!histogram.outlier_counts.empty()) histogram.outlier_counts.resize(size);
}

template <class T>
void merge_levels(Histogram::State& histogram) {
  const auto highest_level = [](int, Key key) { return key; };
  if (!histogram.edges.empty()) {
    const EdgeGrid grid(histogram.edges);
    const auto bin_of = [&](Key key) {
      const int bin = grid.bin(to_level<T>(key));
      return grid.is_outside(bin) ? std::nullopt : std::optional(bin);
    };
    return merge_bins(histogram, bin_of, highest_level);
  }
  if (has_exact_levels(histogram)) {
    return merge_bins(
        histogram, [&](Key key) { return static_cast<int>(key - histogram.lowest_keys[0]); },
        highest_level);
  }
  const std::vector<Key>& keys = histogram.keys;
  const auto high = std::lower_bound(keys.begin(), keys.end(), keys.back());
  const InnerRangeGrid<T> grid(
      to_level<T>(histogram.lowest_keys[0]), to_level<T>(histogram.lowest_keys[1]),
      to_level<T>(high == keys.begin() ? *high : high[-1]), to_level<T>(keys.back()));
  merge_bins(
      histogram, [&](Key key) { return grid.bin(to_level<T>(key)); },
      [&](int bin, Key key) { return std::is_floating_point_v<T> ? grid.upper_key(bin) : key; });
}

}  // namespace

void validate(const Binning& binning) {
  if (binning.bins) require_between("bins", *binning.bins, 2, Histogram::kMaxBins);
  if (!binning.range) return;
  const auto [low, high] = *binning.range;
  if (!(low < high && std::isfinite(low) && std::isfinite(high))) {
    fail("range must be two finite numbers, the lower first; got ", low, " and ", high);
  }
}

void choose_edges(Histogram::State& histogram, PixelType type, double lowest, double highest) {
  auto [low, high] = histogram.binning.range.value_or(std::pair(lowest, highest));
  int bins = histogram.binning.bins.value_or(kDefaultBins);
  const double levels = std::floor(high) - std::ceil(low) + 1;
  if (!histogram.binning.bins && !is_float(type) && levels >= 1 && levels <= Histogram::kMaxBins) {
    bins = static_cast<int>(levels);
    low = std::ceil(low) - 0.5;
    high = low + levels;
  }
  const double step = (high / 2 - low / 2) / bins;  // halved to prevent overflow
  histogram.edges.resize(bins + 1);
  for (int i = 0; i < bins; ++i) histogram.edges[i] = 2 * (low / 2 + i * step);
  histogram.edges.front() = low;
  histogram.edges.back() = high;
}

bool has_exact_levels(const Histogram::State& histogram) {
  return histogram.edges.empty() && !is_float(histogram.type) &&
         histogram.keys.back() - histogram.lowest_keys[0] < Histogram::kMaxBins;
}

void merge_shared_bins(Histogram::State& histogram) {
  if (histogram.keys.empty()) return;
  visit_sample_type(histogram.type, [&](auto zero) { merge_levels<decltype(zero)>(histogram); });
}

}  // namespace spectralcut
