// A prior from the geometry of the hints, followed by alternating color fitting and smoothing.
// The weights are in log odds, and come from a logistic regression on photographs and micrographs.
#include "engines/select/posterior.hpp"

#include <cmath>
#include <limits>

#include "core/vector_math.hpp"
#include "engines/select/seed_labels.hpp"

namespace spectralcut::engines::select {
namespace {

// Data weights for the Laplacian solver. Conductances within one surface are about 1.
constexpr float kSeedWeight = 30;
constexpr float kNodeWeight = 0.05F;
constexpr float kMinWeight = 1e-7F;

float to_log_odds(float probability) {
  constexpr float kSmoothing = 0.01F;
  probability = std::clamp(probability, 0.0F, 1.0F);
  return fast_log((probability + kSmoothing) / (1 - probability + kSmoothing));
}

float to_probability(float log_odds) { return 1 / (1 + fast_exp(std::min(-log_odds, 30.0F))); }

NodeFlags threshold_probabilities(const NodeValues& probabilities) {
  NodeFlags flags(probabilities.size());
  for (std::size_t i = 0; i < flags.size(); ++i) flags[i] = probabilities[i] > 0.5F;
  return flags;
}

/// Returns the squared y and x of a centroid, in coordinates where `box` spans -1 to 1.
std::array<float, 2> compute_squared_offsets(const Superpixel& node, const Box& box) {
  const auto square = [&](float position, int axis) {
    const float fraction =
        (position - static_cast<float>(box.first[axis])) / static_cast<float>(box.shape[axis]);
    return (2 * fraction - 1) * (2 * fraction - 1);
  };
  return {square(node.y, 1), square(node.x, 2)};
}

/// Returns foreground weights that fall from 1 at the center of `box` to 0 at its sides.
NodeValues compute_center_weights(const SuperpixelGraph& graph, const Box& box,
                                  const SeedLabels& seeds) {
  NodeValues weights(graph.superpixels.size());
  for (std::size_t i = 0; i < weights.size(); ++i) {
    const auto [y, x] = compute_squared_offsets(graph.superpixels[i], box);
    if (!seeds.is_excluded(i)) weights[i] = seeds.inside[i] ? 1 : std::max(1 - y - x, 0.0F);
  }
  return weights;
}

/// Returns the geodesic distances to `background`, divided by their mean over the box.
NodeValues compute_relative_distances(const SuperpixelGraph& graph, const SeedLabels& seeds,
                                      const NodeValues& background) {
  NodeValues distances =
      graph.geodesic_paths.compute_distances(threshold_probabilities(background));
  float sum = 0;
  float area = 0;
  for (std::size_t i = 0; i < distances.size(); ++i) {
    if (seeds.is_excluded(i) || distances[i] == ShortestPaths::kUnreached) continue;
    sum += graph.superpixels[i].area * distances[i];
    area += graph.superpixels[i].area;
  }
  for (float& distance : distances)
    distance = distance == ShortestPaths::kUnreached || sum == 0 ? 1 : distance * area / sum;
  return distances;
}

/// Returns prior log odds that grow with the geodesic distance from the background, and fits
/// `colors` with the center of `box` as the foreground.
NodeValues initialize_from_box(const SuperpixelGraph& graph, const Box& box,
                               const SeedLabels& seeds, const NodeValues& background,
                               ColorModel& colors) {
  constexpr float kBias = -1.1F;
  constexpr float kDistanceWeight = 2;
  constexpr float kMinDistance = 0.1F;
  // A uniform background that shows through a hole is geodesically farther than the object itself.
  constexpr float kHoleWeight = 8;
  constexpr float kColorWeight = 0.9F;
  const NodeValues distances = compute_relative_distances(graph, seeds, background);
  const NodeValues match = match_uniform_surface(graph, background);
  NodeValues foreground = compute_center_weights(graph, box, seeds);
  NodeValues log_odds(distances.size());
  for (std::size_t i = 0; i < log_odds.size(); ++i) {
    const auto [y, x] = compute_squared_offsets(graph.superpixels[i], box);
    const float offset = std::min(std::max(y, x), 1.0F);
    if (!seeds.inside[i]) foreground[i] *= 1 - match[i];
    log_odds[i] = kBias + kDistanceWeight * fast_log(distances[i] + kMinDistance) -
                  offset * offset * offset - kHoleWeight * match[i];
  }
  colors.fit(foreground, background, kColorWeight, 0);
  return log_odds;
}

/// Returns prior log odds from a random walker and from the spatial distances to both kinds of
/// seed, and fits `colors` to the seeds.
NodeValues initialize_from_seeds(const SuperpixelGraph& graph, const SeedLabels& seeds,
                                 const NodeValues& background, ColorModel& colors, int threads) {
  constexpr float kBias = -0.6F;
  constexpr float kWalkerWeight = 0.65F;
  constexpr float kColorWeight = 0.6F;
  constexpr float kMinDistance = 0.5F;
  const NodeValues foreground(seeds.inside.begin(), seeds.inside.end());
  // The more background seeds there are, the less the image border counts.
  const auto outside_count =
      static_cast<float>(std::count(seeds.outside.begin(), seeds.outside.end(), 1));
  const float border_weight = kNodeWeight / (1 + outside_count / 2);
  NodeValues data_weights(foreground.size());
  for (std::size_t i = 0; i < data_weights.size(); ++i)
    data_weights[i] = seeds.inside[i] || seeds.outside[i]
                          ? kSeedWeight
                          : kMinWeight + border_weight * background[i];
  NodeValues values, to_foreground, to_background;
  parallel_for(4, threads, [&](Index task, int) {
    if (task == 0) values = graph.laplacian.factorize(data_weights)(foreground);
    if (task == 1) to_foreground = graph.spatial_paths.compute_distances(seeds.inside);
    if (task == 2)
      to_background = graph.spatial_paths.compute_distances(threshold_probabilities(background));
    if (task == 3) colors.fit(foreground, background, kColorWeight, 0);
  });
  for (std::size_t i = 0; i < values.size(); ++i)
    values[i] = kBias + kWalkerWeight * to_log_odds(values[i]) +
                fast_log((to_background[i] + kMinDistance) / (to_foreground[i] + kMinDistance));
  return values;
}

/// Returns log odds that decay with the geodesic distance from a seed, and override color near it.
NodeValues compute_seed_influence(const SuperpixelGraph& graph, const SeedLabels& seeds) {
  constexpr float kWeight = 1.3F;
  constexpr float kRadius = 3;
  NodeValues values = graph.geodesic_paths.compute_distances(seeds.outside);
  for (std::size_t i = 0; i < values.size(); ++i)
    values[i] =
        kWeight * (fast_exp(-seeds.inside_distance[i] / kRadius) - fast_exp(-values[i] / kRadius));
  return values;
}

/// Infers the posterior for one set of hints, from any number of background priors.
class PosteriorEstimator {
 public:
  PosteriorEstimator(const SuperpixelGraph& graph, const SeedLabels& seeds, int threads)
      : graph_(graph), seeds_(seeds), threads_(threads) {
    NodeValues data_weights(graph.superpixels.size());
    for (std::size_t i = 0; i < data_weights.size(); ++i)
      data_weights[i] = seeds.is_fixed(i)
                            ? kSeedWeight
                            : kNodeWeight * graph.superpixels[i].area / graph.mean_area;
    parallel_for(3, threads, [&](Index task, int) {
      if (task == 0) smooth_ = graph.laplacian.factorize(data_weights);
      if (task == 1) influence_ = compute_seed_influence(graph, seeds);
      if (task == 2) unfitted_ = ColorModel(graph);
    });
  }

  ForegroundPosterior estimate_from_seeds() const {
    ColorModel colors = unfitted_;
    NodeValues priors =
        initialize_from_seeds(graph_, seeds_, add_border_prior(graph_, seeds_), colors, threads_);
    return iterate(std::move(priors), std::move(colors));
  }

  /// Where `box` reaches the image border, the object may extend beyond the image. So if the hints
  /// show too little background, several hypotheses about that border are evaluated. The best one
  /// separates the colors and fills the box.
  ForegroundPosterior estimate_from_box(const Box& box) const {
    std::vector<NodeValues> hypotheses;
    if (seeds_.needs_border_prior) {
      // The object does not touch the border.
      hypotheses.push_back(add_border_prior(graph_, seeds_));
      // It has many colors, so only a clear difference from the center indicates background.
      NodeValues center = compute_center_weights(graph_, box, seeds_);
      hypotheses.push_back(classify_border(center, -1));
      // It has only the colors of the innermost quarter of the box's width and height.
      for (float& weight : center) weight = std::pow(weight, 16.0F);
      hypotheses.push_back(classify_border(center, 0));
    }
    // It may cover all of the border that lies in the box.
    const NodeValues& known = seeds_.background;
    if (hypotheses.empty() || std::count(known.begin(), known.end(), 1.0F) > 0)
      hypotheses.push_back(known);

    std::vector<ForegroundPosterior> posteriors(hypotheses.size());
    std::vector<float> costs(hypotheses.size());
    parallel_for(static_cast<Index>(hypotheses.size()), threads_, [&](Index i, int) {
      ColorModel colors = unfitted_;
      NodeValues priors = initialize_from_box(graph_, box, seeds_, hypotheses[i], colors);
      posteriors[i] = iterate(std::move(priors), std::move(colors));
      if (hypotheses.size() > 1)
        costs[i] = posteriors[i].colors.overlap() + compute_box_slack(box, posteriors[i].log_odds);
    });
    return std::move(posteriors[std::min_element(costs.begin(), costs.end()) - costs.begin()]);
  }

 private:
  /// Returns the smoothed foreground probabilities for unary `log_odds`.
  NodeValues smooth_log_odds(NodeValues log_odds) const {
    for (std::size_t i = 0; i < log_odds.size(); ++i)
      log_odds[i] =
          seeds_.is_fixed(i) ? static_cast<float>(seeds_.inside[i]) : to_probability(log_odds[i]);
    return smooth_(log_odds);
  }

  ForegroundPosterior iterate(NodeValues priors, ColorModel colors) const {
    constexpr int kIterations = 3;
    constexpr float kBias = 0.1F;
    constexpr float kPreviousWeight = 0.7F;
    constexpr float kGlobalColorWeight = 0.22F;
    constexpr float kLocalColorWeight = 0.42F;
    NodeValues log_odds(priors.size());
    NodeValues background(priors.size());
    for (int iteration = 0; iteration < kIterations; ++iteration) {
      NodeValues unary = colors.compute_mean_log_ratios();
      for (std::size_t i = 0; i < unary.size(); ++i) unary[i] += priors[i] + influence_[i];
      const NodeValues foreground = smooth_log_odds(std::move(unary));
      for (std::size_t i = 0; i < foreground.size(); ++i) {
        background[i] = 1 - foreground[i];
        log_odds[i] = to_log_odds(foreground[i]);
        priors[i] = kBias + kPreviousWeight * log_odds[i];
      }
      colors.fit(foreground, background, kGlobalColorWeight, kLocalColorWeight);
    }
    return {std::move(log_odds), std::move(colors)};
  }

  /// Returns the known background, plus the border superpixels whose smoothed color log odds are
  /// below `threshold`. The foreground colors are weighted by `center`. The background colors are
  /// those of the known background and of the image border, in equal parts.
  NodeValues classify_border(const NodeValues& center, float threshold) const {
    ColorModel colors = unfitted_;
    const std::vector<Superpixel>& nodes = graph_.superpixels;
    NodeValues background = seeds_.background;
    float known_area = 0;
    for (std::size_t i = 0; i < nodes.size(); ++i) known_area += background[i] * nodes[i].area;
    const float area_per_block =
        std::max(known_area, 1.0F) / static_cast<float>(graph_.image_border.size());
    NodeValues weights = background;
    for (const Point block : graph_.image_border)
      weights[graph_.get_label(block)] += area_per_block / nodes[graph_.get_label(block)].area;
    colors.fit(center, weights, 1, 0);
    const NodeValues foreground = smooth_log_odds(colors.compute_mean_log_ratios());
    for (const Point block : graph_.image_border) {
      const std::int32_t node = graph_.get_label(block);
      background[node] = std::max(background[node],
                                  to_probability(2 * (threshold - to_log_odds(foreground[node]))));
    }
    return background;
  }

  /// Returns the fractions of the height and the width of `box` that the foreground does not span.
  /// A box around the whole image says nothing about the object's extent, so it has no slack.
  float compute_box_slack(const Box& box, const NodeValues& log_odds) const {
    Box bounds =
        compute_bounds(graph_.runs, [&](const Run& run) { return log_odds[run.label] > 0; });
    if (count_elements(bounds.shape) == 0) return std::numeric_limits<float>::infinity();
    if (contains(box, graph_.labels.box())) return 0;
    bounds = bounds.intersected(box);
    return 2 - static_cast<float>(bounds.shape[1]) / static_cast<float>(box.shape[1]) -
           static_cast<float>(bounds.shape[2]) / static_cast<float>(box.shape[2]);
  }

  const SuperpixelGraph& graph_;
  const SeedLabels& seeds_;
  int threads_;
  LaplacianSolver::Solver smooth_;  ///< In its system, the superpixels with hints are fixed.
  NodeValues influence_;
  ColorModel unfitted_;
};

}  // namespace

ForegroundPosterior estimate_posterior(const SuperpixelGraph& graph, const Hints& hints,
                                       int threads) {
  const SeedLabels seeds(graph, hints);
  const PosteriorEstimator estimator(graph, seeds, threads);
  return hints.box ? estimator.estimate_from_box(graph.to_blocks(to_box(*hints.box)))
                   : estimator.estimate_from_seeds();
}

}  // namespace spectralcut::engines::select
