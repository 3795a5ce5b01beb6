#pragma once

#include <cstddef>
#include <cstdint>
#include <utility>
#include <vector>

namespace spectralcut {

/// A dendrogram over a sequence of merges, which must outlive it. A `Merge` has the members `kept`
/// and `absorbed`: the leaves that represent the two clusters, of which `kept` represents the
/// union.
template <class Merge>
class MergeTree {
 public:
  MergeTree(const std::vector<Merge>& merges, std::size_t leaf_count)
      : merges_(merges), absorbed_at_(leaf_count, merges.size()) {
    for (std::size_t i = 0; i < merges.size(); ++i) absorbed_at_[merges[i].absorbed] = i;
  }

  /// Returns the merge that first joins the distinct leaves `a` and `b`, or null if none does.
  const Merge* find_lowest_common_ancestor(std::int32_t a, std::int32_t b) const {
    const Merge* merge = nullptr;
    while (a != b) {
      if (absorbed_at_[a] > absorbed_at_[b]) std::swap(a, b);
      if (absorbed_at_[a] == merges_.size()) return nullptr;
      merge = &merges_[absorbed_at_[a]];
      a = merge->kept;
    }
    return merge;
  }

 private:
  const std::vector<Merge>& merges_;
  std::vector<std::size_t> absorbed_at_;  ///< An index into `merges_`, or its size for a root.
};

}  // namespace spectralcut
