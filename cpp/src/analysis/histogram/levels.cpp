#include "analysis/histogram/levels.hpp"

#include <cmath>

#include "analysis/histogram/binning.hpp"

namespace spectralcut {
namespace {

SPECTRALCUT_KERNEL void subtract_origin(Key origin, const Key* keys, int size, double* out) {
  for (int i = 0; i < size; ++i) out[i] = static_cast<double>(keys[i] - origin);
}

}  // namespace

LevelScale::LevelScale(const Histogram::State& histogram) : is_float_(is_float(histogram.type)) {
  const std::vector<Key>& keys = histogram.keys;
  const bool has_inner = keys.size() > 3;
  origin_ = keys[has_inner];
  const Key high = keys[keys.size() - 1 - has_inner];
  if (is_float_) {
    const double half_span = to_level<double>(high) / 2 - to_level<double>(origin_) / 2;
    scale_ = std::ldexp(1.0, 7 - std::ilogb(std::max(half_span, 0x1p-1000)));
  }
  max_distance_ = kMaxSpans * std::max(1.0, (*this)(high));
  shift_ = -(*this)(keys.front());
}

Levels get_levels(const Histogram& histogram, Scratch& scratch) {
  const Histogram::State& state = histogram.state;
  const int size = histogram.size();
  auto* position = scratch.allocate<double>(size);
  auto* count = scratch.allocate<double>(size);
  dispatch<subtract_origin>(Key{0}, state.counts.data(), size, count);
  const bool discrete = has_exact_levels(state);
  if (discrete) {
    dispatch<subtract_origin>(state.keys[0], state.keys.data(), size, position);
  } else {
    std::transform(state.keys.begin(), state.keys.end(), position, LevelScale(state));
  }
  return {size, position, count, discrete, 1, size - 1};
}

}  // namespace spectralcut
