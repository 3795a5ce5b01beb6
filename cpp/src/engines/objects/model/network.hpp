// The small perceptrons that score candidates. `python -m bench.object_model` fits them.
#pragma once

#include "spectralcut/index.hpp"

namespace spectralcut::engines::objects {

inline constexpr int kFeatureCount = 42;
inline constexpr int kContextFeatureCount = 30;
/// Networks score this many candidates at once.
inline constexpr Index kBatchSize = 32;

/// Two hidden layers of rectified linear units, and a logistic output.
struct Network {
  static constexpr int kMaxWidth = 128;

  int input_count;
  int first_width;   ///< A multiple of 4.
  int second_width;  ///< A multiple of 4.
  /// For each unit of each layer, its bias and then its weights.
  const float* parameters;

  /// Input i of candidate j is `inputs[i * kBatchSize + j]`. The same bits on every CPU.
  void predict(const float* inputs, float* scores) const;
};

/// Networks that were fitted alike err on different easy cases, so their scores are averaged.
struct NetworkPair {
  Network first;
  Network second;

  void predict(const float* inputs, float* scores) const;
};

struct Model {
  Network local;           ///< Takes the features of one candidate.
  NetworkPair contextual;  ///< Takes those, and then the features of its context.
};

const Model& get_fitted_model();

}  // namespace spectralcut::engines::objects
