#include "engines/objects/detection/hypotheses.hpp"

#include <cmath>

#include "image/luma.hpp"

namespace spectralcut::engines::objects {
namespace {

using Weights = std::array<float, 3>;

/// Weights of optical densities. The first gives hematoxylin beside eosin and DAB, by the color
/// deconvolution of Ruifrok and Johnston (2001). Red light is absorbed by hematoxylin and by DAB,
/// so the second shows positive and negative nuclei alike.
constexpr std::array<Weights, 2> kStainWeights{{{1.88F, -0.07F, -0.6F}, {1, 0, 0}}};
/// Projections whose local contrasts correlate more strongly show the same objects.
constexpr double kMaxCorrelation = 0.92;
/// JPEG leaves patches of this many intensity steps in the colors, which no averaging removes.
constexpr float kChromaSteps = 4;
constexpr Index kOverviewPixels = 1 << 14;

/// The differences between neighboring pixels of a coarse level.
Vector<float> compute_contrasts(const Pyramid& pyramid, const Projection& projection) {
  int level = 0;
  while (level + 1 < static_cast<int>(pyramid.levels().size()) &&
         count_elements(pyramid.levels()[level].box.shape) > 4 * kOverviewPixels)
    ++level;
  Array<float> values;
  pyramid.read(level, pyramid.levels()[level].box, projection, values);
  Vector<float> contrasts;
  contrasts.reserve(values.size() / 3);
  for (Index i = 2; i < values.size(); i += 3) {
    const float contrast = values[i] - values[i - 2];
    contrasts.push_back(std::isnan(contrast) ? 0 : contrast);
  }
  return contrasts;
}

double compute_dot_product(const Vector<float>& a, const Vector<float>& b) {
  double sum = 0;
  for (std::size_t i = 0; i < a.size(); ++i) sum += a[i] * b[i];
  return sum;
}

}  // namespace

Vector<Hypothesis> list_hypotheses(const Pyramid& pyramid, std::optional<bool> is_dark) {
  Vector<Hypothesis> hypotheses;
  const auto add = [&](const Weights& w) {
    if (is_dark != true) hypotheses.push_back({{w}, Polarity::bright});
    if (is_dark != false) hypotheses.push_back({{{-w[0], -w[1], -w[2]}}, Polarity::dark});
  };
  if (pyramid.channel_count() == 1) {
    add({1, 0, 0});
    return hypotheses;
  }
  const Weights luma{kLuma[0], kLuma[1], kLuma[2]};
  add(luma);
  const std::size_t luma_count = hypotheses.size();
  Vector<Vector<float>> known{compute_contrasts(pyramid, {luma})};
  const double luma_energy = compute_dot_product(known[0], known[0]);
  const auto is_distinct = [&](const Weights& weights) {
    Vector<float> contrasts = compute_contrasts(pyramid, {weights});
    const double energy = compute_dot_product(contrasts, contrasts);
    for (const Vector<float>& other : known) {
      const double product = compute_dot_product(contrasts, other);
      if (energy < luma_energy / 50 || product * product >= kMaxCorrelation * kMaxCorrelation *
                                                                energy *
                                                                compute_dot_product(other, other))
        return false;
    }
    known.push_back(std::move(contrasts));
    return true;
  };
  for (const Weights& weights : kStainWeights) {
    if (is_dark != false) hypotheses.push_back({{weights, true}, Polarity::dark});
  }
  for (const Weights& weights :
       {Weights{0, 0, 1}, Weights{1, 0, 0}, Weights{0, 1, 0}, Weights{-0.5F, -0.5F, 1}}) {
    if (is_distinct(weights)) add(weights);
  }
  for (std::size_t i = luma_count; i < hypotheses.size(); ++i) {
    for (const float weight : hypotheses[i].projection.weights)
      hypotheses[i].min_contrast +=
          kChromaSteps * std::abs(weight) * pyramid.get_quantization_step();
  }
  return hypotheses;
}

}  // namespace spectralcut::engines::objects
