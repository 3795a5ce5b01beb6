#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <numeric>

#include "core/memory_pool.hpp"

namespace spectralcut {

/// Union-find. A set's root is its lowest member.
class DisjointSets {
 public:
  explicit DisjointSets(std::size_t size) : parent_(size) {
    std::iota(parent_.begin(), parent_.end(), 0);
  }

  std::int32_t find(std::int32_t member) {
    while (parent_[member] != member) member = parent_[member] = parent_[parent_[member]];
    return member;
  }

  void unite(std::int32_t a, std::int32_t b) {
    a = find(a);
    b = find(b);
    parent_[std::max(a, b)] = std::min(a, b);
  }

  /// Returns the label of each member's set. Labels count from 0 in the order of the roots.
  Vector<std::int32_t> compute_labels() const {
    Vector<std::int32_t> labels(parent_.size());
    std::int32_t next_label = 0;
    for (std::size_t i = 0; i < parent_.size(); ++i) {
      const auto parent = static_cast<std::size_t>(parent_[i]);
      labels[i] = parent == i ? next_label++ : labels[parent];
    }
    return labels;
  }

 private:
  Vector<std::int32_t> parent_;
};

}  // namespace spectralcut
