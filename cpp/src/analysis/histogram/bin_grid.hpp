// Grids that map gray levels to bin indices.
#pragma once

#include <algorithm>
#include <cmath>
#include <limits>
#include <vector>

#include "analysis/histogram/level_key.hpp"
#include "core/vector_math.hpp"
#include "spectralcut/histogram.hpp"

namespace spectralcut {

/// One bin per integer level.
template <class T>
struct ExactGrid {
  T lowest;

  SPECTRALCUT_KERNEL int bin(T level) const { return static_cast<int>(level - lowest); }
  Key upper_key(int bin) const { return to_key(lowest) + bin; }
};

/// Bins (low, high] whose width (the step) is a power of two; 8,192 to 16,384 cover the range.
///
/// Within 512 steps of zero the bins are logarithmic, 512 per octave, so that a hot pixel a million
/// times brighter does not compress the other pixels into one bin. All edges are exact, and a wider
/// range only merges whole bins, so histograms can be added.
template <class T>
class PowerOfTwoGrid {
  using Real = std::conditional_t<std::is_same_v<T, float>, float, double>;

 public:
  PowerOfTwoGrid(T lowest, T highest) : highest_(highest) {
    using Limits = std::numeric_limits<Real>;
    const auto low = static_cast<double>(lowest);
    const auto high = static_cast<double>(highest);
    const auto exponent = [](double size) { return std::ilogb(std::max(size, 0x1p-1022)); };
    const int step =
        std::max({exponent(high / 2 - low / 2) - 12,
                  exponent(std::max(-low, high)) - Limits::digits, Limits::min_exponent});
    scale_ = std::ldexp(Real{1}, -step);
    // Far from zero, steps are counted from below the data, so that they are positive and small.
    const Real start = static_cast<Real>(lowest) * scale_;
    if (std::abs(start) > Real{1 << 20}) origin_ = std::floor(start) - 2 * kFineSteps;
    first_ = bin(lowest);
  }

  template <bool KnownPositive = false>
  SPECTRALCUT_KERNEL int bin(T level) const {
    const Real steps = static_cast<Real>(level) * scale_ - origin_;
    int whole = static_cast<int>(steps);
    whole += static_cast<Real>(whole) < steps;
    const int positive = KnownPositive ? 1 : (level > 0) | (steps > 0);
    const int negate = positive - 1;  // (x ^ negate) - negate has the level's sign, with no branch
    const int coarse = whole + (((kFineBins - kFineSteps) ^ negate) - negate);

    const auto rounded = static_cast<float>(steps);
    const int rounding_up = (static_cast<int>(rounded < steps) ^ negate) - negate;
    const int bits = (bit_cast<int>(rounded) & 0x7fffffff) + rounding_up;
    const int above_floor = simd_max(bits - kFloorBits, positive);
    const int fine = (((above_floor ^ negate) - negate) + (1 << kFineShift) - 1) >> kFineShift;
    const int is_fine = -static_cast<int>(above_floor <= kFineBins << kFineShift);
    return ((fine & is_fine) | (coarse & ~is_fine)) - first_;
  }

  /// The bin's upper edge, or the highest level if that is lower.
  Key upper_key(int bin) const {
    const int distance = std::abs(bin + first_);
    double steps = distance - kFineBins + kFineSteps;
    if (distance < kFineBins) {
      steps = distance ? bit_cast<float>(kFloorBits + (distance << kFineShift)) : 0;
    }
    const double edge = (std::copysign(steps, bin + first_) + origin_) / scale_;
    return to_key(std::min(edge, static_cast<double>(highest_)));
  }

 private:
  static constexpr int kFineSteps = 512;
  static constexpr int kFineBins = 32 * 512;           // 32 halvings, down to 2^-23 steps
  static constexpr int kFloorBits = (127 - 23) << 23;  // 2^-23 as a float
  static constexpr int kFineShift = 23 - 9;            // keeps 9 of a float's 23 fraction bits

  T highest_;
  Real scale_;
  Real origin_ = 0;
  int first_ = 0;
};

/// The lowest and the highest level each have their own bin, and the grid spans only the levels
/// between them, so a distant no-data value costs no resolution. `Positive` asserts that all inner
/// levels are above zero, which saves a third of the work.
template <class T, bool Positive = false>
class InnerRangeGrid {
 public:
  /// `low` is the second lowest level and `high` the second highest.
  InnerRangeGrid(T lowest, T low, T high, T highest)
      : lowest_(lowest),
        low_(simd_min(low, high)),
        high_(high),
        highest_(highest),
        inner_(low_, high),
        last_(inner_.bin(high) + 2) {}

  SPECTRALCUT_KERNEL int bin(T level) const {
    const int inner = inner_.template bin<Positive>(simd_min(simd_max(level, low_), high_)) + 1;
    return (inner & -static_cast<int>(level != lowest_)) + (level > high_);
  }

  Key upper_key(int bin) const {
    return bin == 0 ? to_key(lowest_) : bin == last_ ? to_key(highest_) : inner_.upper_key(bin - 1);
  }

 private:
  T lowest_;
  T low_;
  T high_;
  T highest_;
  PowerOfTwoGrid<T> inner_;
  int last_;
};

/// The caller's bins, [low, high), numbered from 1. Levels outside get 0, or the last number + 1.
class EdgeGrid {
 public:
  explicit EdgeGrid(const std::vector<double>& edges)
      : edges_(edges.data()),
        bins_(static_cast<int>(edges.size()) - 1),
        scale_(bins_ / (edges.back() - edges.front())) {}

  template <class T>
  SPECTRALCUT_KERNEL int bin(T level) const {
    // For equal bins, `guess` is correct except for rounding; the comparison with the edges is
    // exact.
    const auto value = static_cast<double>(level);
    const int guess =
        static_cast<int>(simd_min<double>(simd_max((value - edges_[0]) * scale_, 0.0), bins_ - 1));
    if (edges_[guess] <= value && value < edges_[guess + 1]) return guess + 1;
    if (value > edges_[bins_]) return bins_ + 1;
    return static_cast<int>(std::upper_bound(edges_, edges_ + bins_, value) - edges_);
  }

  bool is_outside(int bin) const { return bin == 0 || bin > bins_; }
  double center(int bin) const { return edges_[bin - 1] / 2 + edges_[bin] / 2; }

 private:
  const double* edges_;
  int bins_;
  double scale_;
};

}  // namespace spectralcut
