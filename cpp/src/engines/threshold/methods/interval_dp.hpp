// The dynamic program behind every method whose criterion is a sum over classes.
#pragma once

#include <algorithm>
#include <cmath>
#include <limits>

#include "core/parallel.hpp"
#include "core/vector_math.hpp"
#include "engines/threshold/methods/nodes.hpp"

namespace spectralcut::engines::threshold {

/// Finds the cuts that maximize the sum of `gain(first, end)` over the classes [first, end). The
/// lowest of equal optima is chosen; sums that differ only by rounding count as equal.
///
/// Gain's call operator is a SPECTRALCUT_KERNEL that returns a finite number. It is called O(n^2)
/// times, and O(n) times for two classes. If `Gain::kMonge`, so that the best `end` is monotonic in
/// `first`, it is called O(classes n log n) times.
template <class Gain>
class IntervalProgram {
 public:
  IntervalProgram(const Gain& gain, const Levels& levels, int classes, Scratch& scratch)
      : gain_(gain),
        size_(levels.size),
        first_cut_(levels.first_cut),
        last_cut_(levels.last_cut),
        cuts_(std::min(classes, levels.max_class_count()) - 1),
        tolerance_((cuts_ + 3) * std::numeric_limits<double>::epsilon()),
        gains_(scratch.allocate<double>(size_)),
        best_(scratch.allocate<double>(Index{Gain::kMonge ? 2 : cuts_} * size_)),
        next_(scratch.allocate<int>(Index{cuts_ - 1} * size_)) {}

  Cuts solve() {
    Cuts cuts;
    if (cuts_ < 1) return cuts;
    cuts.push_back(dispatch<find_first_cut>(*this));
    for (int cuts_left = cuts_ - 1; cuts_left > 0; --cuts_left) {
      cuts.push_back(next(cuts_left)[cuts.at[cuts.size - 1]]);
    }
    return cuts;
  }

 private:
  struct Choice {
    double total;
    int cut;
  };

  /// best(n)[cut] is the best sum above `cut` with n more cuts, and next(n)[cut] is the first of
  /// these cuts.
  double* best(int cuts_left) const {
    return best_ + Index{Gain::kMonge ? cuts_left % 2 : cuts_left} * size_;
  }
  int* next(int cuts_left) const { return next_ + Index{cuts_left - 1} * size_; }

  SPECTRALCUT_KERNEL static int find_first_cut(IntervalProgram& self) {
    const Gain gain = self.gain_;
    double* SPECTRALCUT_RESTRICT last_class = self.best(0);
    for (int cut = self.first_cut_, last = self.last_cut_, end = self.size_; cut <= last; ++cut) {
      last_class[cut] = gain(cut, end);
    }
    if constexpr (Gain::kMonge) {
      for (int cuts_left = 1; cuts_left < self.cuts_; ++cuts_left)
        self.fill_by_bisection(cuts_left);
    } else if (self.cuts_ > 1) {
      self.fill_by_rows();
    }
    const int highest = self.last_cut_ - (self.cuts_ - 1);
    self.compute_gains(0, self.first_cut_, highest);
    return self.choose(self.best(self.cuts_ - 1), self.first_cut_, highest).cut;
  }

  SPECTRALCUT_KERNEL void compute_gains(int first, int lowest, int highest) {
    const Gain gain = gain_;
    double* SPECTRALCUT_RESTRICT gains = gains_;
#pragma omp simd
    for (int end = lowest; end <= highest; ++end) gains[end] = gain(first, end);
  }

  SPECTRALCUT_KERNEL Choice choose(const double* rest, int lowest, int highest) const {
    const double* gains = gains_;
    double max_total = gains[lowest] + rest[lowest];
    if (highest - lowest < kShortRange) {
      for (int cut = lowest; cut <= highest; ++cut)
        max_total = simd_max(max_total, gains[cut] + rest[cut]);
    } else {
#pragma omp simd reduction(max : max_total)
      for (int cut = lowest; cut <= highest; ++cut)
        max_total = simd_max(max_total, gains[cut] + rest[cut]);
    }
    const double min_total = max_total - tolerance_ * std::abs(max_total);
    int chosen = highest;
    for (int cut = lowest; cut <= highest; ++cut) {
      chosen = simd_min(chosen, gains[cut] + rest[cut] >= min_total ? cut : highest);
    }
    return {max_total, chosen};
  }

  SPECTRALCUT_KERNEL void record(int cuts_left, int cut, int lowest, int highest) {
    const Choice choice = choose(best(cuts_left - 1), lowest, highest);
    best(cuts_left)[cut] = choice.total;
    next(cuts_left)[cut] = choice.cut;
  }

  /// Each row of gains is computed once, and serves every class count.
  SPECTRALCUT_KERNEL void fill_by_rows() {
    for (int cut = last_cut_ - 1; cut >= first_cut_; --cut) {
      compute_gains(cut, cut + 1, last_cut_);
      for (int cuts_left = 1; cuts_left < cuts_ && cut + cuts_left <= last_cut_; ++cuts_left) {
        record(cuts_left, cut, cut + 1, last_cut_ - (cuts_left - 1));
      }
    }
  }

  /// Solves every step-th cut, then those halfway between, each within its neighbors' choices.
  SPECTRALCUT_KERNEL void fill_by_bisection(int cuts_left) {
    poll_interrupt();
    const int before = first_cut_ - 1;
    const int last = last_cut_ - cuts_left;
    const int* chosen = next(cuts_left);
    for (int step = Histogram::kMaxBins; step > 0; step /= 2) {
      for (int cut = before + step; cut <= last; cut += 2 * step) {
        const int lowest = std::max(cut + 1, cut - step > before ? chosen[cut - step] : 0);
        const int highest = std::max(lowest, cut + step <= last ? chosen[cut + step] : last + 1);
        compute_gains(cut, lowest, highest);
        record(cuts_left, cut, lowest, highest);
      }
    }
  }

  static constexpr int kShortRange = 16;  // shorter ranges are faster without SIMD

  Gain gain_;
  int size_;
  int first_cut_;
  int last_cut_;
  int cuts_;
  double tolerance_;
  double* gains_;
  double* best_;
  int* next_;
};

/// Returns fewer than `classes` - 1 cuts if `levels` does not allow that many.
template <class Gain>
Cuts find_best_cuts(const Gain& gain, const Levels& levels, int classes, Scratch& scratch) {
  return IntervalProgram<Gain>(gain, levels, classes, scratch).solve();
}

}  // namespace spectralcut::engines::threshold
