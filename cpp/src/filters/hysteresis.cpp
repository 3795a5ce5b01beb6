#include "filters/hysteresis.hpp"

#include "core/dispatch.hpp"
#include "image/byte_mask.hpp"

namespace spectralcut {
namespace {

using Byte = std::uint8_t;

constexpr Byte kWeak = 1;

SPECTRALCUT_KERNEL void classify_pixels(const Byte* values, const Byte* high, const Byte* low,
                                        const Byte* mask, Index size, Byte* states) {
#pragma omp simd
  for (Index i = 0; i < size; ++i) {
    const Byte weak = values[i] > low[i] ? kWeak : 0;
    const Byte state = values[i] > high[i] ? HysteresisThreshold::kSelected : weak;
    states[i] = mask[i] ? state : 0;
  }
}

/// Marks the weak pixels that touch a selected one. A search from these never visits the many
/// strong pixels.
SPECTRALCUT_KERNEL void find_seeds(const Byte* states, Index size, Index stride, Byte* columns,
                                   Byte* seeds) {
#pragma omp simd
  for (Index i = stride; i < size - stride; ++i)
    columns[i] = states[i - stride] | states[i] | states[i + stride];
#pragma omp simd
  for (Index i = 1; i < size - 1; ++i) {
    const Byte neighborhood = columns[i - 1] | columns[i] | columns[i + 1];
    seeds[i] = states[i] & neighborhood >> 1;
  }
}

}  // namespace

const Byte* HysteresisThreshold::apply(ArrayView<const Byte> values, const Byte* high,
                                       const Byte* low, const Byte* mask) {
  const Index size = values.size();
  const auto stride = static_cast<std::int32_t>(values.width());
  for (auto* buffer : {&states_, &column_states_, &seeds_}) buffer->resize(size);
  Byte* const states = states_.data();
  dispatch<classify_pixels>(values.data(), high, low, mask, size, states);
  fill_border(states, values.height(), stride, 0);

  seeds_.back() = 0;
  dispatch<find_seeds>(states, size, Index{stride}, column_states_.data(), seeds_.data());
  find_equal_bytes(seeds_.data(), size, kWeak, queue_);
  for (const std::int32_t seed : queue_) states[seed] = kSelected;
  const std::array<std::int32_t, 8> offsets{-stride - 1, -stride,    -stride + 1, -1,
                                            1,           stride - 1, stride,      stride + 1};
  for (std::size_t next = 0, end = queue_.size(); next < end; ++next) {
    if (queue_.size() < end + offsets.size()) queue_.resize(2 * end + offsets.size());
    std::int32_t* const queue = queue_.data();
    const std::int32_t pixel = queue[next];
    for (const std::int32_t offset : offsets) {  // branchless, since the states are unpredictable
      const Byte is_weak = states[pixel + offset] & kWeak;
      states[pixel + offset] += is_weak;
      queue[end] = pixel + offset;
      end += is_weak;
    }
  }
  return states;
}

}  // namespace spectralcut
