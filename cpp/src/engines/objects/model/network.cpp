#include "engines/objects/model/network.hpp"

#include "core/dispatch.hpp"
#include "core/vector_math.hpp"

namespace spectralcut::engines::objects {
namespace {

#include "engines/objects/model/parameters.inc"

/// Computes `kUnitCount` units at a time for 16 candidates, whose sums stay in registers.
template <int kUnitCount>
SPECTRALCUT_KERNEL const float* apply_layer(const float* parameters, const float* inputs,
                                            int input_count, int width, float floor,
                                            float* outputs) {
  constexpr int kLaneCount = 16;
  const int stride = input_count + 1;
  for (Index unit = 0; unit < width; unit += kUnitCount) {
    const float* row = parameters + unit * stride;
    for (int first = 0; first < kBatchSize; first += kLaneCount) {
      float sums[kUnitCount][kLaneCount];
      for (int u = 0; u < kUnitCount; ++u) {
        SPECTRALCUT_LANES(kLaneCount)
        for (int j = 0; j < kLaneCount; ++j) sums[u][j] = row[Index{u} * stride];
      }
      for (int i = 0; i < input_count; ++i) {
        SPECTRALCUT_UNROLL(4)
        for (int u = 0; u < kUnitCount; ++u) {
          const float weight = row[u * stride + 1 + i];
          SPECTRALCUT_LANES(kLaneCount)
          for (int j = 0; j < kLaneCount; ++j)
            sums[u][j] += weight * inputs[i * kBatchSize + first + j];
        }
      }
      for (int u = 0; u < kUnitCount; ++u) {
        SPECTRALCUT_LANES(kLaneCount)
        for (int j = 0; j < kLaneCount; ++j)
          outputs[(unit + u) * kBatchSize + first + j] = simd_max(sums[u][j], floor);
      }
    }
  }
  return parameters + Index{width} * stride;
}

SPECTRALCUT_KERNEL void run_network(const Network& network, const float* inputs, float* scores) {
  alignas(64) float first[Network::kMaxWidth * kBatchSize];
  alignas(64) float second[Network::kMaxWidth * kBatchSize];
  const float* next = network.parameters;
  next = apply_layer<4>(next, inputs, network.input_count, network.first_width, 0, first);
  next = apply_layer<4>(next, first, network.first_width, network.second_width, 0, second);
  apply_layer<1>(next, second, network.second_width, 1, -20, scores);
#pragma omp simd
  for (Index j = 0; j < kBatchSize; ++j) scores[j] = 1 / (1 + fast_exp(-scores[j]));
}

}  // namespace

void Network::predict(const float* inputs, float* scores) const {
  dispatch<run_network>(*this, inputs, scores);
}

void NetworkPair::predict(const float* inputs, float* scores) const {
  float second_scores[kBatchSize];
  first.predict(inputs, scores);
  second.predict(inputs, second_scores);
  for (Index j = 0; j < kBatchSize; ++j) scores[j] = (scores[j] + second_scores[j]) / 2;
}

const Model& get_fitted_model() { return kFittedModel; }

}  // namespace spectralcut::engines::objects
