#include "features/hierarchy/merging.hpp"

#include <cmath>
#include <limits>
#include <queue>
#include <utility>

#include "features/hierarchy/merge_cost.hpp"
#include "features/hierarchy/spectral_distance.hpp"

namespace spectralcut {
namespace {

constexpr std::int32_t kNone = -1;
constexpr std::size_t kMergesBetweenPolls = 256;
constexpr std::size_t kTypicalMaxDegree = 8;

class RegionMerger {
 public:
  explicit RegionMerger(RegionGraph graph)
      : graph_(std::move(graph)),
        descriptors_(graph_.regions.begin(), graph_.regions.end()),
        incident_(graph_.regions.size()),
        boundary_to_(graph_.regions.size(), kNone),
        costs_(graph_.boundaries.size()),
        queued_(graph_.regions.size(), kNone),
        region_count_(graph_.regions.size()) {
    for (std::vector<std::int32_t>& indices : incident_) indices.reserve(kTypicalMaxDegree);
    for (std::int32_t index = 0; index < static_cast<std::int32_t>(costs_.size()); ++index) {
      incident_[graph_.boundaries[index].a].push_back(index);
      incident_[graph_.boundaries[index].b].push_back(index);
      update_cost(index);
    }
    for (std::size_t region = 0; region < region_count_; ++region)
      push_candidate(static_cast<std::int32_t>(region));
  }

  /// The number of regions that still have a neighbor.
  std::size_t region_count() const { return region_count_; }

  RegionMerge merge_best_pair() {
    const auto [cost, index, region] = pop_candidate();
    BoundaryStats& boundary = graph_.boundaries[index];
    std::int32_t survivor = boundary.a;
    std::int32_t absorbed = boundary.b;
    // Union by size keeps the paths in the merge tree short.
    if (graph_.regions[survivor].area_fraction < graph_.regions[absorbed].area_fraction)
      std::swap(survivor, absorbed);
    boundary.a = kNone;
    graph_.regions[survivor].merge(graph_.regions[absorbed], boundary);
    descriptors_[survivor] = RegionDescriptor(graph_.regions[survivor]);
    merge_boundaries(survivor, absorbed);
    region_count_ -= incident_[survivor].empty() ? 2 : 1;
    return {graph_.superpixels[survivor], graph_.superpixels[absorbed], std::exp(cost)};
  }

  RegionGraph build_remaining_graph() const {
    RegionGraph graph;
    std::vector<std::int32_t> new_index(graph_.regions.size(), kNone);
    for (std::size_t region = 0; region < new_index.size(); ++region) {
      if (incident_[region].empty()) continue;
      new_index[region] = static_cast<std::int32_t>(graph.regions.size());
      graph.regions.push_back(graph_.regions[region]);
      graph.superpixels.push_back(graph_.superpixels[region]);
    }
    for (BoundaryStats boundary : graph_.boundaries) {
      if (boundary.a == kNone) continue;
      boundary.a = new_index[boundary.a];
      boundary.b = new_index[boundary.b];
      graph.boundaries.push_back(boundary);
    }
    return graph;
  }

 private:
  /// Region `a` owns a boundary. Each region queues only its best one, which keeps the queue short.
  struct Candidate {
    float cost;
    std::int32_t boundary;
    std::int32_t region;

    bool operator<(const Candidate& other) const {
      return cost != other.cost ? cost > other.cost : boundary > other.boundary;
    }
  };

  void push_candidate(std::int32_t region) {
    Candidate best{std::numeric_limits<float>::infinity(), kNone, region};
    for (const std::int32_t index : incident_[region]) {
      const Candidate candidate{costs_[index], index, region};
      if (graph_.boundaries[index].a == region && best < candidate) best = candidate;
    }
    queued_[region] = best.boundary;
    if (best.boundary != kNone) queue_.push(best);
  }

  Candidate pop_candidate() {
    for (;;) {
      const Candidate top = queue_.top();
      queue_.pop();
      if (graph_.boundaries[top.boundary].a == top.region && costs_[top.boundary] == top.cost)
        return top;
      // The entry is stale: a neighbor has merged, and now owns the boundary.
      if (queued_[top.region] == top.boundary) push_candidate(top.region);
    }
  }

  void update_cost(std::int32_t index) {
    const BoundaryStats& boundary = graph_.boundaries[index];
    costs_[index] =
        compute_merge_cost(descriptors_[boundary.a], descriptors_[boundary.b], boundary);
  }

  /// Gives `survivor` one boundary to each neighbor of itself or of `absorbed`.
  void merge_boundaries(std::int32_t survivor, std::int32_t absorbed) {
    merged_.clear();
    for (const std::int32_t region : {survivor, absorbed}) {
      for (const std::int32_t index : incident_[region]) {
        BoundaryStats& boundary = graph_.boundaries[index];
        if (boundary.a == kNone) continue;
        const std::int32_t neighbor = boundary.a == region ? boundary.b : boundary.a;
        if (boundary_to_[neighbor] == kNone) {
          boundary_to_[neighbor] = index;
          boundary.a = survivor;
          boundary.b = neighbor;
          merged_.push_back(index);
        } else {
          graph_.boundaries[boundary_to_[neighbor]].merge(boundary);
          boundary.a = kNone;
        }
      }
    }
    incident_[absorbed].clear();
    incident_[survivor] = merged_;
    for (const std::int32_t index : merged_) {
      boundary_to_[graph_.boundaries[index].b] = kNone;
      update_cost(index);
    }
    push_candidate(survivor);
  }

  RegionGraph graph_;  ///< A removed boundary has `a` == kNone.
  std::vector<RegionDescriptor> descriptors_;
  std::vector<std::vector<std::int32_t>>
      incident_;                           ///< Each region's boundaries, removed ones too.
  std::vector<std::int32_t> boundary_to_;  ///< From the region being merged, indexed by neighbor.
  std::vector<std::int32_t> merged_;
  std::vector<float> costs_;
  std::vector<std::int32_t> queued_;  ///< The boundary that each region queued last.
  std::priority_queue<Candidate> queue_;
  std::size_t region_count_;
};

}  // namespace

RegionGraph merge_regions(RegionGraph graph, std::size_t region_count,
                          std::vector<RegionMerge>& merges) {
  RegionMerger merger(std::move(graph));
  while (merger.region_count() > region_count) {
    if (merges.size() % kMergesBetweenPolls == 0) poll_interrupt();
    RegionMerge merge = merger.merge_best_pair();
    // A merge can lower the cost of the next one. The scales must be monotonic so that cuts nest.
    if (!merges.empty()) merge.scale = std::max(merge.scale, merges.back().scale);
    merges.push_back(merge);
  }
  return merger.build_remaining_graph();
}

std::vector<RegionMerge> compute_merge_sequence(RegionGraph graph, Index superpixel_count) {
  set_conductances(graph);
  // Local cues suffice for the first merges, which make the eigenproblem several times cheaper.
  std::vector<RegionMerge> merges;
  graph = merge_regions(std::move(graph), superpixel_count / 4, merges);
  set_spectral_distances(graph);
  merge_regions(std::move(graph), 0, merges);
  return merges;
}

}  // namespace spectralcut
