#include "labels/components.hpp"

#include "core/disjoint_sets.hpp"

namespace spectralcut {
namespace {

constexpr Index kMinBandRuns = 2048;

/// The components of consecutive rows, without regard to the other rows.
struct Band {
  Components components;
  /// The pairs of connected runs whose first lies in the previous band.
  Vector<std::pair<std::int32_t, std::int32_t>> seam;
  std::int32_t first_run = 0;
  std::int32_t first_component = 0;

  std::int32_t get_component(std::int32_t run) const {
    return first_component + components.run_components[run - first_run];
  }
};

Components number_sets(const DisjointSets& sets) {
  Components components{sets.compute_labels()};
  for (const std::int32_t component : components.run_components)
    components.count = std::max(components.count, component + 1);
  return components;
}

Band label_band(const Runs& runs, Index first, Index end, Index height, Connectivity connectivity) {
  Band band;
  const std::int32_t first_run = band.first_run = runs.row_start(first);
  DisjointSets sets(runs.row_start(end) - first_run);
  runs.for_each_contact(first, end, height, connectivity, [&](const Contact& contact) {
    if (runs[contact.earlier].label != runs[contact.later].label) return;
    if (contact.earlier < first_run) return band.seam.push_back({contact.earlier, contact.later});
    sets.unite(contact.earlier - first_run, contact.later - first_run);
  });
  band.components = number_sets(sets);
  return band;
}

}  // namespace

Components label_components(const Runs& runs, Index height, Connectivity connectivity,
                            int threads) {
  const int workers = count_workers(threads, runs.size() / kMinBandRuns);
  if (workers == 1) return label_band(runs, 0, runs.rows(), height, connectivity).components;
  // Two bands for each worker balance the load, and no contact skips a band.
  const Index band_rows =
      std::max(divide_up(runs.rows(), Index{2} * workers), runs.rows() > height ? height + 1 : 1);
  Vector<Band> bands(divide_up(runs.rows(), band_rows));
  parallel_chunks(runs.rows(), band_rows, threads, [&](Index first, Index count, int) {
    bands[first / band_rows] = label_band(runs, first, first + count, height, connectivity);
  });
  std::int32_t total = 0;
  for (Band& band : bands) {
    band.first_component = total;
    total += band.components.count;
  }
  DisjointSets sets(total);
  for (std::size_t i = 1; i < bands.size(); ++i) {
    for (const auto& [earlier, later] : bands[i].seam)
      sets.unite(bands[i - 1].get_component(earlier), bands[i].get_component(later));
  }
  const Components merged = number_sets(sets);
  Components result{Vector<std::int32_t>(runs.size()), merged.count};
  parallel_for(static_cast<Index>(bands.size()), threads, [&](Index i, int) {
    const Band& band = bands[i];
    const std::int32_t* numbers = merged.run_components.data() + band.first_component;
    std::int32_t* output = result.run_components.data() + band.first_run;
    for (const std::int32_t component : band.components.run_components)
      *output++ = numbers[component];
  });
  return result;
}

}  // namespace spectralcut
