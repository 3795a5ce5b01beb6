#include "engines/objects/detection/search.hpp"

#include <cmath>

#include "core/vector_math.hpp"
#include "engines/objects/detection/selection.hpp"
#include "engines/objects/detection/settled.hpp"
#include "engines/objects/windows.hpp"

namespace spectralcut::engines::objects {
namespace {

/// The levels with fewer pixels are searched together, in full and for all hypotheses.
constexpr Index kOverviewPixels = 1 << 13;
/// Every level is searched in full until one has had this many pixels, and the search does not end
/// before one has had twice as many.
constexpr Index kMinSearchedPixels = 1 << 14;
/// The search ends at the level where the median and the lower quartile of the diameters have these
/// many pixels. It has then seen objects of a seventh of the median.
constexpr float kFinalDiameter = 18;
constexpr float kFinalSmallDiameter = 13;
/// A level suffices for most objects once that quartile has this many pixels. It must have more
/// for each point that the mean score is below kClearScore, and for each by which the ratio of the
/// median to the quartile is above kUniformSpread.
constexpr float kSufficientDiameter = 8;
constexpr float kClearScore = 0.85F;
constexpr float kDiameterPerScore = 150;
constexpr float kUniformSpread = 1.12F;
constexpr float kDiameterPerSpread = 12;
/// Doubtful objects may be clumps of smaller ones. The search ends only at a level that suffices,
/// or where the quartile has this many pixels.
constexpr double kMaxFinalDiameter = 30;
/// Once objects are known, fainter ones than this fraction of their contrast are not searched for.
constexpr float kMinRelativeContrast = 0.16F;
/// An object exceeds this multiple of the median gradient at the level above, or else this fraction
/// of its own level's range. A slope of the illumination is then inactive, and does not join the
/// basin of an object on its summit.
constexpr float kSlopeContrast = 7;
constexpr float kMaxSlopeFraction = 0.09F;
/// A population guides the search once it has this weight.
constexpr float kMinGuidingWeight = 7;
/// Once the leader's objects have kDecisiveDiameter pixels, only the best hypothesis of each
/// polarity stays, and only with this fraction of the leader's evidence.
constexpr float kMinRelativeEvidence = 0.4F;
constexpr float kDecisiveDiameter = 9;
/// From half of that diameter on, a hypothesis needs this fraction.
constexpr float kNegligibleEvidence = 0.02F;
/// Both rules need a leader of this weight.
constexpr float kMinLeaderWeight = 14;
/// The evidence of a clear object of a few pixels, in units of the level.
constexpr float kPeakEvidence = 0.25F;
/// With this weight, the leader removes the hypotheses that have too few peaks to catch up.
constexpr float kMinBoundingWeight = 3;
/// A peak is noise unless its contrast is this multiple of its level's roughness.
constexpr float kMinPeakContrast = 8;
/// Objects may be this many times smaller or larger than a given diameter.
constexpr double kDiameterTolerance = 4;
/// With so many candidates, a hypothesis is processed by all threads.
constexpr std::int32_t kMinParallelCount = 1000;

/// How much of the next level a hypothesis searches.
enum class Extent { whole_level, around_peaks, nothing };

struct SearchState {
  Population population;
  float evidence = 0;
  float min_contrast = 0;
  float max_evidence = 0;        ///< If each peak turned out to be a small object.
  LevelStatistics statistics{};  ///< Of the last level.
  Extent extent = Extent::whole_level;
  Vector<std::int32_t> settled{};
  Vector<Peak> peaks{};
  std::int32_t old_count = 0;  ///< Of the candidates before the last step.
};

struct Task {
  std::size_t hypothesis;
  int level;
  std::size_t statistics;  ///< An index.
  TileLayout layout;
  Candidates candidates{};
  Vector<Peak> peaks{};
};

float compute_diameter(float pixel_count, const GridGeometry& geometry) {
  const auto balls = static_cast<float>(pixel_count / geometry.count_pixels_in_ball(1));
  return 2 * fast_exp(fast_log(balls) / static_cast<float>(geometry.axis_count));
}

/// Objects that span a narrow strip cut its background into pieces, which score as well as they do.
/// Pieces that are far longer than wide are the background if they cover most of the strip.
bool is_divided_background(const Candidates& candidates, const Vector<std::int32_t>& selection,
                           const Pyramid& pyramid) {
  const Index3& shape = pyramid.geometry().shape;
  const int axis = shape[1] < shape[2] ? 1 : 2;
  const int long_axis = 3 - axis;
  if (shape[0] > 1 || !is_strip(shape[long_axis], shape[axis])) return false;
  Index length = 0;
  for (const std::int32_t index : selection) {
    const Box& box = candidates[index].box;
    const PyramidLevel& level = pyramid.levels()[candidates[index].level];
    const Index extent = box.shape[long_axis] * level.factor[long_axis];
    if (box.shape[axis] == level.box.shape[axis] && extent > 5 * shape[axis]) length += extent;
  }
  return 4 * length > 3 * shape[long_axis];
}

/// Returns how much to search below `level`, which was searched to the `previous` extent.
Extent choose_extent(const Population& population, const PyramidLevel& level,
                     std::optional<double> diameter, Extent previous) {
  const Index level_size = count_elements(level.box.shape);
  const bool may_end = level_size >= 2 * kMinSearchedPixels;
  if (may_end && diameter && *diameter >= kFinalDiameter * level.length) return Extent::nothing;
  if (level_size < kMinSearchedPixels || population.weight < kMinGuidingWeight) return previous;
  const double median = population.common_diameter / level.length;
  const double quartile = population.small_diameter / level.length;
  const double sufficient =
      kSufficientDiameter +
      kDiameterPerScore * std::max(kClearScore - population.mean_score, 0.0F) +
      kDiameterPerSpread * std::max(median / quartile - kUniformSpread, 0.0);
  if (may_end && !diameter && median >= kFinalDiameter &&
      quartile >= std::min(sufficient, kMaxFinalDiameter))
    return quartile >= kFinalSmallDiameter ? Extent::nothing : Extent::around_peaks;
  return quartile >= sufficient ? Extent::around_peaks : previous;
}

class Search {
 public:
  Search(const Pyramid& pyramid, Vector<Hypothesis>& hypotheses, std::optional<double> diameter,
         const Network& network, int threads)
      : pyramid_(pyramid),
        hypotheses_(hypotheses),
        diameter_(diameter),
        network_(network),
        threads_(threads),
        proposers_(count_workers(threads, 1 << 20)) {
    parallel_for(static_cast<Index>(hypotheses.size()), threads, [&](Index h, int) {
      hypotheses[h].noise = pyramid.estimate_noise(hypotheses[h].projection);
    });
    for (const Hypothesis& hypothesis : hypotheses)
      states_.push_back({Population({}, 1), 0, hypothesis.min_contrast});
  }

  /// Searches the levels from `coarsest` down to `finest`.
  void search_levels(int coarsest, int finest) {
    Vector<Task> tasks;
    Vector<std::pair<std::size_t, int>> searched;
    for (int level = coarsest; level >= finest; --level) {
      for (std::size_t h = 0; h < hypotheses_.size(); ++h) {
        if (states_[h].extent == Extent::nothing) continue;
        for (const TileLayout& layout :
             divide_level(pyramid_.levels()[level], pyramid_.geometry().axis_count))
          tasks.push_back({h, level, searched.size(), layout});
        searched.emplace_back(h, level);
      }
    }
    Vector<LevelStatistics> statistics(searched.size());
    parallel_for(static_cast<Index>(searched.size()), threads_, [&](Index i, int) {
      const Hypothesis& hypothesis = hypotheses_[searched[i].first];
      statistics[i] = {pyramid_, searched[i].second, hypothesis.projection, hypothesis.noise};
    });
    // The longest tasks are the last, and start first.
    parallel_for(static_cast<Index>(tasks.size()), threads_, [&](Index i, int worker) {
      Task& task = tasks.rbegin()[i];
      search_tile(task, statistics[task.statistics], proposers_[worker]);
    });

    for (std::size_t h = 0; h < hypotheses_.size(); ++h) {
      states_[h].old_count = hypotheses_[h].candidates.size();
      states_[h].peaks.clear();
    }
    Vector<std::size_t> counts(hypotheses_.size());
    for (const Task& task : tasks) counts[task.hypothesis] += task.candidates.items.size();
    for (std::size_t h = 0; h < hypotheses_.size(); ++h)
      hypotheses_[h].candidates.items.reserve(states_[h].old_count + counts[h]);
    for (const Task& task : tasks) {
      collect_results(task, task.level == finest);
      states_[task.hypothesis].statistics = statistics[task.statistics];
    }
    for_each_hypothesis(hypotheses_, threads_, [&](Index h, int inner_threads) {
      if (states_[h].extent == Extent::nothing) return;
      find_overlaps(hypotheses_[h].candidates, states_[h].old_count, pyramid_, inner_threads);
      if (finest > 0) update_state(hypotheses_[h], pyramid_.levels()[finest], states_[h]);
    });
    if (finest > 0) remove_weak_hypotheses(pyramid_.levels()[finest]);
  }

 private:
  void search_tile(Task& task, const LevelStatistics& statistics, Proposer& proposer) const {
    const Hypothesis& hypothesis = hypotheses_[task.hypothesis];
    const SearchState& state = states_[task.hypothesis];
    Array<std::uint8_t> is_settled;
    Vector<TileLayout> windows{task.layout};
    if (!state.settled.empty() || state.extent == Extent::around_peaks) {
      is_settled.resize(task.layout.box);
      mark_settled(pyramid_, task.level, hypothesis.candidates, state.settled, is_settled);
    }
    if (state.extent == Extent::around_peaks)
      windows = list_windows(pyramid_, task.level, task.layout, state.peaks, is_settled);
    const float min_contrast =
        std::max(state.min_contrast, std::min(kSlopeContrast * state.statistics.median_gradient,
                                              kMaxSlopeFraction * statistics.range));
    for (const TileLayout& window : windows) {
      if (proposer.tile.compute(pyramid_, task.level, window.box, hypothesis.projection, statistics,
                                min_contrast, is_settled))
        proposer.propose(task.level, window, network_, task.candidates, task.peaks);
    }
    for (Candidate& candidate : task.candidates.items)
      candidate.diameter = compute_diameter(candidate.pixel_count, pyramid_.geometry());
  }

  void collect_results(const Task& task, bool needs_peaks) {
    Candidates& all = hypotheses_[task.hypothesis].candidates;
    for (const Candidate& candidate : task.candidates.items) {
      const double ratio = diameter_ ? candidate.diameter / *diameter_ : 1;
      if (std::max(ratio, 1 / ratio) <= kDiameterTolerance)
        all.items.emplace_back(candidate).first_row += all.masks.rows();
    }
    all.masks.append(task.candidates.masks);
    Vector<Peak>& peaks = states_[task.hypothesis].peaks;
    if (needs_peaks) peaks.insert(peaks.end(), task.peaks.begin(), task.peaks.end());
  }

  /// Decides what to search below `level`.
  void update_state(const Hypothesis& hypothesis, const PyramidLevel& level,
                    SearchState& state) const {
    const Candidates& candidates = hypothesis.candidates;
    state.population = Population(candidates, count_elements(pyramid_.geometry().shape));
    const Population& population = state.population;
    state.evidence = compute_evidence(candidates, population.members, pyramid_);
    const bool is_guided = population.weight >= kMinGuidingWeight;
    state.extent = choose_extent(population, level, diameter_, state.extent);
    state.max_evidence = state.evidence + kPeakEvidence *
                                              std::sqrt(static_cast<float>(level.length)) *
                                              static_cast<float>(state.peaks.size());
    if (!is_guided || state.extent == Extent::nothing) return;
    state.min_contrast =
        std::max(hypothesis.min_contrast, kMinRelativeContrast * population.height);
    state.settled =
        list_settled(candidates, population, level, state.extent == Extent::around_peaks);
    const auto is_faint = [&](const Peak& peak) {
      return peak.contrast <
             std::max(state.min_contrast, kMinPeakContrast * state.statistics.roughness);
    };
    state.peaks.erase(std::remove_if(state.peaks.begin(), state.peaks.end(), is_faint),
                      state.peaks.end());
  }

  void remove_weak_hypotheses(const PyramidLevel& level) {
    const SearchState& leader = *std::max_element(
        states_.begin(), states_.end(), [](auto& a, auto& b) { return a.evidence < b.evidence; });
    const double diameter_in_pixels = leader.population.common_diameter / level.length;
    const Index level_size = count_elements(level.box.shape);
    const bool is_comparable = level_size >= kMinSearchedPixels &&
                               leader.population.weight >= kMinLeaderWeight &&
                               diameter_in_pixels >= kDecisiveDiameter / 2;
    const bool is_decisive = is_comparable && diameter_in_pixels >= kDecisiveDiameter;
    const float min_evidence = leader.evidence * (is_decisive     ? kMinRelativeEvidence
                                                  : is_comparable ? kNegligibleEvidence
                                                                  : 0);
    const bool is_bounded =
        4 * level_size >= kMinSearchedPixels && leader.population.weight >= kMinBoundingWeight;
    const float min_bound = is_bounded ? kMinRelativeEvidence * leader.evidence : 0;
    std::array<float, 2> best_of_polarity{min_evidence, min_evidence};
    const auto get_best = [&](Index h) -> float& {
      return best_of_polarity[hypotheses_[h].polarity == Polarity::dark];
    };
    const auto count = static_cast<Index>(hypotheses_.size());
    for (Index h = 0; is_decisive && h < count; ++h)
      get_best(h) = std::max(get_best(h), states_[h].evidence);
    for (Index h = count - 1; h >= 0; --h) {
      if (states_[h].evidence >= get_best(h) && states_[h].max_evidence >= min_bound) continue;
      hypotheses_.erase(hypotheses_.begin() + h);
      states_.erase(states_.begin() + h);
    }
  }

  const Pyramid& pyramid_;
  Vector<Hypothesis>& hypotheses_;
  std::optional<double> diameter_;
  const Network& network_;
  int threads_;
  Vector<Proposer> proposers_;
  Vector<SearchState> states_;
};

}  // namespace

void for_each_hypothesis(const Vector<Hypothesis>& hypotheses, int threads,
                         FunctionRef<void(Index, int)> process) {
  const auto count = static_cast<Index>(hypotheses.size());
  const bool is_large =
      count == 1 || std::any_of(hypotheses.begin(), hypotheses.end(),
                                [](auto& h) { return h.candidates.size() >= kMinParallelCount; });
  if (!is_large) return parallel_for(count, threads, [&](Index h, int) { process(h, 1); });
  for (Index h = 0; h < count; ++h) process(h, threads);
}

float compute_evidence(const Candidates& candidates, const Vector<std::int32_t>& selection,
                       const Pyramid& pyramid) {
  if (is_divided_background(candidates, selection, pyramid)) return 0;
  float evidence = 0;
  for (const std::int32_t index : selection) {
    const float excess = std::max(candidates[index].score - kMinPopulationScore, 0.0F);
    // The high power keeps thousands of doubtful objects from outweighing a few certain ones.
    evidence += excess * excess * excess * excess * std::sqrt(candidates[index].diameter);
  }
  return evidence;
}

void search_pyramid(const Pyramid& pyramid, Vector<Hypothesis>& hypotheses,
                    std::optional<double> diameter, const Network& network, int threads) {
  const Vector<PyramidLevel>& levels = pyramid.levels();
  int coarsest = static_cast<int>(levels.size()) - 1;
  while (diameter && coarsest > 0 && levels[coarsest].length > *diameter) --coarsest;
  Search search(pyramid, hypotheses, diameter, network, threads);
  for (int finest = coarsest; finest >= 0; --finest) {
    if (finest > 0 && count_elements(levels[finest - 1].box.shape) < kOverviewPixels) continue;
    search.search_levels(coarsest, finest);
    coarsest = finest - 1;
  }
}

}  // namespace spectralcut::engines::objects
