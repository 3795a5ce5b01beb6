#pragma once

#include <vector>

#include "image/gray_source.hpp"
#include "spectralcut/threshold.hpp"

namespace spectralcut::engines::threshold {

/// Labels each pixel with the number of `thresholds` below it, or kInvalid. `counts`, if not null,
/// receives the number of pixels in each class.
void label_pixels(const GraySource& source, const std::vector<Value>& thresholds,
                  const LabelView& labels, int threads, std::vector<std::uint64_t>* counts);

}  // namespace spectralcut::engines::threshold
