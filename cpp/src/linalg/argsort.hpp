#pragma once

#include <algorithm>
#include <numeric>
#include <vector>

namespace spectralcut::linalg {

/// Returns the indices of the `count` largest `values`, largest first. The sort is stable.
inline std::vector<std::size_t> argsort_descending(const std::vector<double>& values,
                                                   std::size_t count) {
  std::vector<std::size_t> order(values.size());
  std::iota(order.begin(), order.end(), 0);
  std::stable_sort(order.begin(), order.end(),
                   [&](std::size_t a, std::size_t b) { return values[a] > values[b]; });
  order.resize(count);
  return order;
}

}  // namespace spectralcut::linalg
