#include "labels/despeckle.hpp"

#include <cstdlib>
#include <limits>

#include "labels/components.hpp"

namespace spectralcut {
namespace {

struct ComponentState {
  static constexpr std::int32_t kLarge = std::numeric_limits<std::int32_t>::max();

  std::int32_t area = 0;  ///< kLarge once the component exceeds `max_shape`.
  std::array<std::int32_t, 3> first{kLarge, kLarge, kLarge}, last{};
  std::int32_t vote_margin = 0;
  std::uint8_t new_label = kInvalid;

  void add_run(const std::array<std::int32_t, 3>& start, const Run& run, const Index3& max_shape) {
    if (area == kLarge) return;
    area += run.length();
    for (int axis = 0; axis < 3; ++axis) {
      first[axis] = std::min(first[axis], start[axis]);
      last[axis] = std::max(last[axis], axis == 2 ? run.end - 1 : start[axis]);
      if (last[axis] - first[axis] >= max_shape[axis]) area = kLarge;
    }
  }

  /// The Boyer-Moore majority vote.
  void vote(std::uint8_t label, std::int32_t weight) {
    vote_margin += label == new_label ? weight : -weight;
    if (vote_margin < 0) new_label = label;
    vote_margin = std::abs(vote_margin);
  }
};

}  // namespace

// Works on runs of labels, so that the time is proportional to the length of the borders.
void despeckle(ArrayView<std::uint8_t> labels, ArrayView<const float> values,
               const Index3& max_shape, FunctionRef<bool(const Speckle&)> should_keep) {
  const auto height = static_cast<std::int32_t>(labels.height());
  const Runs runs(labels.data(), labels.shape(), kInvalid);
  const Components components = label_components(runs, height, Connectivity::full);
  const auto& component_of = components.run_components;
  std::vector<ComponentState> states(components.count);
  runs.for_each([&](std::int32_t row, std::int32_t i) {
    states[component_of[i]].add_run({row / height, row % height, runs[i].first}, runs[i],
                                    max_shape);
  });
  // Only small components take votes, so most rows of a clean image need no scan of their contacts.
  std::vector<std::uint8_t> has_contact(runs.rows() + height + 2);
  runs.for_each([&](Index row, std::int32_t i) {
    if (states[component_of[i]].area == ComponentState::kLarge) return;
    for (const Index offset : {0, 1, height - 1, height, height + 1}) has_contact[row + offset] = 1;
  });
  for (Index row = 0; row < runs.rows(); ++row) {
    if (!has_contact[row]) continue;
    runs.for_each_contact(row, row + 1, height, Connectivity::full, [&](const Contact& contact) {
      ComponentState &a = states[component_of[contact.earlier]],
                     &b = states[component_of[contact.later]];
      if (a.area < b.area) a.vote(runs[contact.later].label, contact.length);
      if (b.area < a.area) b.vote(runs[contact.earlier].label, contact.length);
    });
  }

  const int channel_count = values.channel_count();
  std::vector<float> sums(states.size() * channel_count);
  runs.for_each([&](Index row, std::int32_t i) {
    for (int c = 0; c < channel_count && states[component_of[i]].new_label != kInvalid; ++c) {
      const float* line = values.at(labels.box().row_start(row), c);
      float& sum = sums[component_of[i] * channel_count + c];
      for (std::int32_t x = runs[i].first; x < runs[i].end; ++x) sum += line[x];
    }
  });
  for (std::size_t k = 0; k < states.size(); ++k) {
    const Speckle speckle{states[k].area, states[k].new_label, sums.data() + k * channel_count};
    if (states[k].new_label != kInvalid && should_keep(speckle)) states[k].new_label = kInvalid;
  }
  runs.for_each([&](Index row, std::int32_t i) {
    const std::uint8_t label = states[component_of[i]].new_label;
    if (label != kInvalid) std::fill_n(labels.row(row) + runs[i].first, runs[i].length(), label);
  });
}

}  // namespace spectralcut
