#include "analysis/illumination/background.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <forward_list>
#include <functional>
#include <numeric>
#include <utility>

#include "analysis/illumination/grid.hpp"
#include "analysis/illumination/large_objects.hpp"
#include "analysis/illumination/pixel_pairs.hpp"
#include "analysis/illumination/roughness.hpp"
#include "filters/morphology.hpp"

namespace spectralcut {
namespace {

/// In blocks. The window of 2 * radius + 1 blocks is wider than the strokes of ordinary text.
constexpr Index kFirstRadius = 2;

/// Added to the image's roughness, in noise floors, so that one random difference has no effect.
constexpr double kRoughnessOffset = 4;

/// Fractions of the image's roughness. The objects are removed when the residual is below
/// kMaxResidual and a wider window improves it by less than kMinImprovement.
constexpr double kMaxResidual = 0.3;
constexpr double kMinImprovement = 0.03;
constexpr double kMinAdvantage = 0.1;
/// A global threshold with a lower edge score only cuts through an illumination gradient.
constexpr double kMinScore = 0.35;
/// The deviation of the large objects relative to that of the small ones. Below the first value,
/// the small objects are the foreground; above the second, which stains and shadows on a page do
/// not reach, the large.
constexpr double kMaxTextDeviation = 0.78;
constexpr double kMinLargeDeviation = 4.5;
/// Texture does not reach these asymmetries of ExtremumSums, in pixels and in blocks.
constexpr double kStrokeAsymmetry = 0.18;
constexpr double kSparseAsymmetry = 0.45;
/// Texture and smooth illumination do not reach this ClassStatistics::gain.
constexpr double kClearGain = 0.25;

/// Replaces each NaN in `line` by the nearest value.
void fill_line(double* line, Index count, Index step) {
  Index known = -1;
  for (Index i = 0; i <= count; ++i) {
    if (i < count && std::isnan(line[i * step])) continue;
    if (known < 0 && i == count) return;
    for (Index gap = known + 1; gap < i; ++gap) {
      const bool backwards = i == count || (known >= 0 && gap - known <= i - gap);
      line[gap * step] = line[(backwards ? known : i) * step];
    }
    known = i;
  }
}

void fill_gaps(Array<double>& grid) {
  const auto is_gap = [](double value) { return std::isnan(value); };
  const auto size = grid.size();
  Index step = 1;
  for (const Index count : {grid.width(), grid.height(), grid.depth()}) {
    if (std::none_of(grid.begin(), grid.end(), is_gap)) return;
    for (Index block = 0; block < size; block += count * step) {
      for (Index i = 0; i < step; ++i) fill_line(&grid[block + i], count, step);
    }
    step *= count;
  }
  std::replace_if(grid.begin(), grid.end(), is_gap,
                  0.0);  // no valid block
}

/// Replicating the borders preserves a bright object that covers a corner. A corner with large
/// second differences is extrapolated from the row and the column that enclose it. `at(y, x)` is
/// relative to the corner.
template <class Accessor>
void clear_corner(const Accessor& at, Index size, double floor) {
  const auto rebuilt = [&](Index y, Index x) { return at(y, size) + at(size, x) - at(size, size); };
  bool is_sharp = false;
  for (Index i = 1; i < size; ++i) {
    is_sharp |= second_difference(&at(0, i), 1) > floor ||
                second_difference(&at(i, 0), &at(1, 0) - &at(0, 0)) > floor;
  }
  for (Index y = 0; is_sharp && y < size; ++y) {
    for (Index x = 0; x < size; ++x) at(y, x) = std::min(at(y, x), rebuilt(y, x));
  }
}

void clear_corners(Array<double>& grid, Index radius, double floor, int threads) {
  const Index size = std::min({2 * radius, grid.height() / 2, grid.width() / 2});
  const Index chunk = 4 * divide_up(kBlocksPerTask, grid.height() * grid.width());
  parallel_chunks(4 * grid.depth(), chunk, threads, [&](Index first, Index count, int) {
    for (Index corner = first; corner < first + count; ++corner) {
      const auto at = [&](Index y, Index x) -> double& {
        return *grid.at({corner / 4, corner & 2 ? grid.height() - 1 - y : y,
                         corner & 1 ? grid.width() - 1 - x : x});
      };
      clear_corner(at, size, floor);
    }
  });
}

/// Returns the closing or the opening that removes the `objects` of each plane.
Array<double> remove_small_structures(const Array<double>& grid, Index radius, Polarity objects,
                                      int threads) {
  const Index3 window = limit_radius({0, radius, radius}, grid.shape());
  const auto first = objects == Polarity::dark ? MorphologyStep::dilation : MorphologyStep::erosion;
  const auto last = objects == Polarity::dark ? MorphologyStep::erosion : MorphologyStep::dilation;
  // A band has a halo of 4 * `radius` rows, which wastes work unless other threads would be idle.
  const Index band_rows = std::max(
      {divide_up(kBlocksPerTask, grid.width()), 4 * radius,
       std::min(16 * radius, divide_up(grid.box().rows(), count_workers(threads, grid.size())))});
  const Index3 band_shape{divide_up(kBlocksPerTask, grid.height() * grid.width()), band_rows,
                          grid.width()};
  Array<double> output(grid.box());
  for_each_tile<Array<double>>(grid.box(), band_shape, {1, 1, 1}, threads,
                               [&](const Box& band, Array<double>& padded) {
                                 const ArrayView<double> rows(output.at(band.first), band);
                                 apply_morphology(grid, window, {first, last}, rows, padded);
                               });
  return output;
}

/// Returns the sign of the third moment of the differences from the local mean. They are divided by
/// `unit`, so that their cubes do not overflow.
Polarity get_skew_polarity(const Array<double>& grid, double unit, int threads) {
  const Index radius_x = std::min(kFirstRadius, (grid.width() - 1) / 2);
  const Index radius_y = std::min(kFirstRadius, (grid.height() - 1) / 2);
  const auto window = static_cast<double>((2 * radius_x + 1) * (2 * radius_y + 1));
  const double scale = unit > 0 ? 1 / unit : 0;
  const auto [skew] = sum_bands(grid.box(), threads, [&](Index first, Index end) {
    Vector<double> sums(grid.width());
    double cubes = 0;
    for (Index row = first; row < end; ++row) {
      const Index y = row % grid.height();
      if (y < radius_y || y >= grid.height() - radius_y) continue;
      std::fill(sums.begin(), sums.end(), 0.0);
      for (Index other = row - radius_y; other <= row + radius_y; ++other)
        std::transform(sums.begin(), sums.end(), grid.row(other), sums.begin(), std::plus<>());
      for (Index x = radius_x; x < grid.width() - radius_x; ++x) {
        const double window_sum =
            std::accumulate(&sums[x - radius_x], &sums[x + radius_x] + 1, 0.0);
        const double residual = (window * grid.row(row)[x] - window_sum) * scale;
        cubes += residual * residual * residual;
      }
    }
    return std::array{cubes};
  });
  return skew < 0 ? Polarity::dark : Polarity::bright;
}

/// A background, and the fraction of the image's roughness that remains in it.
struct Candidate {
  Background background;
  double residual;
  Index radius;
  mutable std::optional<double> score = std::nullopt;
};

Background copy_background(const Candidate& candidate) {
  const auto& [levels, polarity, has_objects] = candidate.background;
  return {copy_array(levels), polarity, has_objects};
}

/// Cached openings and closings of the block means.
class ObjectFilter {
 public:
  ObjectFilter(Array<double> means, int threads)
      : means_(std::move(means)), threads_(threads), floor_(estimate_noise_floor(means_, threads)) {
    fill_gaps(means_);
    roughness_ = measure_roughness(means_, floor_, threads) + kRoughnessOffset * floor_;
  }

  /// The radius of a window as wide as the image's longer axis.
  Index max_radius() const { return std::max(means_.height(), means_.width()) / 2; }

  /// Whether `background` varies by no more than the noise of the block means.
  bool is_uniform(const Array<double>& background) const {
    const auto [low, high] = estimate_quantiles(background, 0.02);
    return high - low < floor_ / 2;
  }

  const Array<double>& means() const { return means_; }

  double get_block_asymmetry() const { return measure_asymmetry(means_, floor_, threads_); }

  Polarity skew() const { return get_skew_polarity(means_, floor_, threads_); }

  const Candidate& candidate(Index radius, Polarity objects) {
    for (const Candidate& known : candidates_) {
      if (known.radius == radius && known.background.polarity == objects) return known;
    }
    poll_interrupt();
    Array<double> levels = remove_small_structures(means_, radius, objects, threads_);
    // A dark corner is more often the edge of a page or of a lens than an object.
    if (objects == Polarity::bright) clear_corners(levels, radius, floor_, threads_);
    const double residual =
        roughness_ > 0 ? measure_roughness(levels, floor_, threads_) / roughness_ : 0;
    const bool has_objects = roughness_ > 2 * kRoughnessOffset * floor_;
    return candidates_.emplace_front(
        Candidate{{std::move(levels), objects, has_objects}, residual, radius});
  }

  const LargeObjects& large_objects(Polarity objects) {
    std::optional<LargeObjects>& cached = large_objects_.at(static_cast<int>(objects));
    if (!cached)
      cached = find_large_objects(means_, candidate(kFirstRadius, objects).background.levels,
                                  objects, threads_);
    return *cached;
  }

 private:
  Array<double> means_;
  int threads_;
  double floor_;
  double roughness_ = 0;
  std::forward_list<Candidate, PoolAllocator<Candidate>> candidates_;
  std::array<std::optional<LargeObjects>, 2> large_objects_;
};

Polarity invert_polarity(Polarity polarity) {
  return polarity == Polarity::dark ? Polarity::bright : Polarity::dark;
}

Index get_next_radius(Index radius) { return radius + radius / 2; }

/// Widens the window until the objects are gone.
const Candidate& remove_objects(ObjectFilter& filter, std::optional<Polarity> polarity) {
  const Polarity guess = polarity ? *polarity : filter.skew();
  const auto candidate = [&](Index radius) {
    const Candidate* preferred = &filter.candidate(radius, polarity.value_or(guess));
    if (polarity || preferred->residual <= kMinAdvantage) return preferred;
    const Candidate* alternative = &filter.candidate(radius, invert_polarity(guess));
    return alternative->residual < preferred->residual - kMinAdvantage ? alternative : preferred;
  };

  const Candidate* best = candidate(kFirstRadius);
  // An area wider than half the image is an object only if there are no small ones.
  const Index half = filter.max_radius() / 2 + 1;
  const Index widest = best->residual < 1 - kMinAdvantage ? half : filter.max_radius();
  for (Index radius = get_next_radius(kFirstRadius); radius <= widest;
       radius = get_next_radius(radius)) {
    if (best->residual < kMinImprovement) break;
    if (best->residual < kMaxResidual) polarity = best->background.polarity;
    const Candidate* next = candidate(radius);
    if (best->residual < kMaxResidual && best->residual - next->residual < kMinImprovement) break;
    if (radius <= half || next->residual < kMaxResidual) best = next;
  }
  return *best;
}

bool has_dominant_large_objects(ObjectFilter& filter, Polarity objects) {
  const LargeObjects& large = filter.large_objects(objects);
  // Small structures of the other polarity may be objects too, but most are gaps and texture.
  return large.deviation > kMinLargeDeviation * large.outer_deviation &&
         3 * large.deviation >
             kMinLargeDeviation * filter.large_objects(invert_polarity(objects)).small_deviation;
}

/// Whether the narrowest window removes nearly everything that any window can remove, as for text.
/// What remains then is connected to the image border, such as the margin around a page.
bool has_only_small_objects(ObjectFilter& filter, Polarity objects) {
  const Candidate& narrowest = filter.candidate(kFirstRadius, objects);
  const double residual = narrowest.residual;
  if (!narrowest.background.has_objects || residual > 1 - kMaxResidual) return false;
  const LargeObjects& large = filter.large_objects(objects);
  return large.deviation <= kMaxTextDeviation * large.small_deviation &&
         (residual <= kMinImprovement ||
          residual - filter.candidate(get_next_radius(kFirstRadius), objects).residual <=
              kMinImprovement);
}

/// Returns a constant at the decile of `background` that is farthest from the objects.
Array<double> make_constant(const Background& background) {
  const auto [low, high] = estimate_quantiles(background.levels, 0.1);
  return {background.levels.box(), 1, background.polarity == Polarity::dark ? high : low};
}

using GetPairs = FunctionRef<const PixelPairs&()>;

double get_score(const Candidate& candidate, GetPairs get_pairs) {
  if (!candidate.score) candidate.score = get_pairs().score_edges(candidate.background.levels);
  return *candidate.score;
}

Polarity estimate_polarity(ObjectFilter& filter, GetPairs get_pairs) {
  // Dark objects are tested first: a page on a dark table is itself a large bright object.
  if (has_dominant_large_objects(filter, Polarity::dark)) return Polarity::dark;
  if (has_only_small_objects(filter, Polarity::dark)) {
    const double residual = filter.candidate(kFirstRadius, Polarity::dark).residual;
    if (residual == 0 || residual <= filter.candidate(kFirstRadius, Polarity::bright).residual)
      return Polarity::dark;
  }
  if (has_dominant_large_objects(filter, Polarity::bright)) return Polarity::bright;
  const Candidate& first = remove_objects(filter, std::nullopt);
  const Polarity polarity = first.background.polarity;
  if (!first.background.has_objects || first.residual <= kMinImprovement) return polarity;
  const Candidate& other = remove_objects(filter, invert_polarity(polarity));
  const bool is_overridden =
      get_score(other, get_pairs) > get_score(first, get_pairs) * (1 + kMinAdvantage);
  return is_overridden ? invert_polarity(polarity) : polarity;
}

Background select_background(ObjectFilter& filter, Polarity polarity, GetPairs get_pairs) {
  if (has_dominant_large_objects(filter, polarity))
    return {copy_array(filter.large_objects(polarity).background), polarity, true};
  if (has_only_small_objects(filter, polarity))
    return copy_background(filter.candidate(kFirstRadius, polarity));
  const Candidate& candidate = remove_objects(filter, polarity);
  Background best = copy_background(candidate);
  if (!best.has_objects || (candidate.residual <= kMinImprovement && is_low_frequency(best.levels)))
    return best;
  // The scores are estimated from a sample. If they are close, flatten only if small objects were
  // removed cleanly.
  const bool is_clean = candidate.radius == kFirstRadius && candidate.residual <= kMinImprovement;
  const double max_score =
      get_score(candidate, get_pairs) + (is_clean ? kMinImprovement : -2 * kMinImprovement);
  if (Array<double> constant = make_constant(best);
      get_pairs().score_edges(constant) > std::max(max_score, kMinScore)) {
    best.levels = std::move(constant);
  }
  return best;
}

double get_gain(const Array<double>& background, GetPairs get_pairs) {
  return get_pairs().measure_classes(background).gain;
}

/// Returns a replacement for `background` that keeps the large structures, unless there is evidence
/// that they are illumination: they are of low frequency, or removing them reveals objects.
std::optional<Background> keep_large_structures(ObjectFilter& filter, const Background& background,
                                                GetPairs get_pairs) {
  if (std::abs(filter.get_block_asymmetry()) > kSparseAsymmetry) return std::nullopt;
  const PixelPairs& pairs = get_pairs();
  Array<double> levels = make_constant(background);
  const ClassStatistics flattened = pairs.measure_classes(background.levels);
  ClassStatistics kept = pairs.measure_classes(levels);
  const auto removes_little = [&] { return 2 * kept.deviation < 3 * flattened.deviation; };
  if (removes_little()) return std::nullopt;
  // Beside strokes, what covers a corner is a margin or a shadow. A constant would also keep the
  // differences between planes.
  const bool has_strokes = std::abs(pairs.measure_asymmetry()) > kStrokeAsymmetry;
  const Array<double>& widest = filter.large_objects(background.polarity).background;
  if (const ClassStatistics wide = pairs.measure_classes(widest);
      has_strokes || levels.depth() > 1 || wide.gain > kept.gain + kMinImprovement) {
    levels = copy_array(widest);
    kept = wide;
  }
  const bool is_illumination =
      has_strokes ? flattened.gain > kClearGain || kept.gain < kMinAdvantage
                  : flattened.gain > kept.gain + kMinAdvantage ||
                        (kept.gain < kClearGain && is_low_frequency(background.levels));
  if (is_illumination || removes_little()) return std::nullopt;
  return Background{std::move(levels), background.polarity, true};
}

/// Returns the polarity of large objects: that whose widest window separates them best, or else
/// that of the class which covers less of the border.
Polarity estimate_large_polarity(ObjectFilter& filter, const Background& background,
                                 GetPairs get_pairs) {
  const double dark = get_gain(filter.large_objects(Polarity::dark).background, get_pairs);
  const double bright = get_gain(filter.large_objects(Polarity::bright).background, get_pairs);
  const auto [low, high] = estimate_quantiles(filter.means(), 0.02);
  const bool is_dark =
      std::max(dark, bright) > get_gain(make_constant(background), get_pairs) + kMinImprovement
          ? dark > bright
          : get_border_median(filter.means()) > low / 2 + high / 2;
  return is_dark ? Polarity::dark : Polarity::bright;
}

}  // namespace

Background find_background(Array<double> means, std::optional<Polarity> polarity,
                           GetPairs get_pairs, int threads) {
  ObjectFilter filter(std::move(means), threads);
  // The background depends on the polarity alone, whether that was given or estimated, because
  // Thresholds::apply has only the polarity with which to reproduce it.
  Background background = select_background(
      filter, polarity ? *polarity : estimate_polarity(filter, get_pairs), get_pairs);
  if (auto safe = keep_large_structures(filter, background, get_pairs)) {
    if (!polarity) polarity = estimate_large_polarity(filter, background, get_pairs);
    if (*polarity != background.polarity) {
      background = select_background(filter, *polarity, get_pairs);
      safe = keep_large_structures(filter, background, get_pairs);
    }
    if (safe) background = std::move(*safe);
  }
  // Subtracting mere noise would only blur the levels of a blank or clipped image.
  if (filter.is_uniform(background.levels)) background.levels = make_constant(background);
  return background;
}

}  // namespace spectralcut
