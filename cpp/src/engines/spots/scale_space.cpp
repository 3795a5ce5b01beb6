#include "engines/spots/scale_space.hpp"

#include <cmath>

#include "core/dispatch.hpp"
#include "filters/derivatives.hpp"
#include "filters/gaussian.hpp"

namespace spectralcut::engines::spots {
namespace {

SPECTRALCUT_KERNEL void negate_values(float* values, Index count) {
  for (Index i = 0; i < count; ++i) values[i] = -values[i];
}

}  // namespace

FilterBank::FilterBank(const std::vector<double>& sigmas, const Spacing& axis_aspect)
    : aspect(axis_aspect), halo{aspect[0] > 0 ? 2 : 0, 2, 2} {
  double previous = 0;
  for (const double sigma : sigmas) {
    const double increment = std::sqrt(sigma * sigma - previous * previous);
    scales.push_back(
        {sigma, {increment * aspect[0], increment * aspect[1], increment * aspect[2]}});
    const Index3 radius = get_gaussian_radius(scales.back().increments);
    for (int axis = 0; axis < 3; ++axis) halo[axis] += radius[axis];
    previous = sigma;
  }
  // The impulse response gives the gains of the discrete filters.
  const Box support = Box{{}, {1, 1, 1}}.expanded(halo);
  ScaleSpace impulse;
  impulse.input = Array<float>(support, 1, 0.0F);
  *impulse.input.at({}) = 1;
  impulse.compute_responses(*this, support);
  for (std::size_t k = 0; k < scales.size(); ++k) {
    double energy = 0, cubes = 0;
    for (const double weight : impulse.responses[k]) {
      energy += weight * weight;
      cubes += weight * weight * weight;
    }
    scales[k].skewness_gain = cubes / (energy * std::sqrt(energy));
    scales[k].noise_gain = std::sqrt(energy);
    scales[k].center_weight = *impulse.responses[k].at({});
  }
}

void ScaleSpace::compute_responses(const FilterBank& bank, const Box& tile) {
  smoothed.resize(bank.scales.size());
  responses.resize(bank.scales.size());
  const Spacing spacing{bank.aspect[0] > 0 ? 1 / bank.aspect[0] : 1, 1 / bank.aspect[1],
                        1 / bank.aspect[2]};
  Index3 margin = bank.halo;
  for (std::size_t k = 0; k < bank.scales.size(); ++k) {
    const Index3 radius = get_gaussian_radius(bank.scales[k].increments);
    for (int axis = 0; axis < 3; ++axis) margin[axis] -= radius[axis];
    smoothed[k].resize(tile.expanded(margin).intersected(input.box()));
    smooth_gaussian(k > 0 ? smoothed[k - 1] : input, bank.scales[k].increments, smoothed[k]);
    responses[k].resize(tile.expanded({1, 1, 1}).intersected(input.box()));
    compute_laplacian(smoothed[k], spacing, responses[k]);
    dispatch<negate_values>(responses[k].data(), responses[k].size());
  }
}

}  // namespace spectralcut::engines::spots
