#include "engines/objects/detection/context.hpp"

#include <cmath>

#include "core/radix_sort.hpp"
#include "engines/objects/detection/features.hpp"
#include "engines/objects/detection/selection.hpp"

namespace spectralcut::engines::objects {
namespace {

constexpr Index kCandidatesPerTask = 8 * kBatchSize;
/// Only a candidate with more than this fraction of the image knows its fraction, which tells a
/// dish from an object. For the others, the size of the frame must not matter.
constexpr float kMinImageFraction = 0.03F;
/// Context multiplies a local score by at most this. Otherwise a piece of a rim or of a line, which
/// has neither a neck nor a seam, could pass for an object by having the typical size.
constexpr float kMaxContextGain = 2.5F;

float get_weight(const Candidate& candidate) {
  const float excess = std::max(candidate.score - 0.25F, 0.0F) / 0.6F;
  return excess * excess;
}

float compute_log_ratio(float a, float b) { return fast_log(std::clamp(a / b, 0.02F, 50.0F)); }

struct WeightedValue {
  float value;
  float weight;
};

/// Returns the mean of the `sorted` values between two fractions of their total weight. Unlike a
/// median, it moves little when a member is added.
float compute_trimmed_mean(const Vector<WeightedValue>& sorted, double low, double high) {
  double total = 0;
  for (const WeightedValue& entry : sorted) total += entry.weight;
  double sum = 0;
  double fraction = 0;
  for (const auto [value, weight] : sorted) {
    const double first = std::clamp(fraction, low, high);
    fraction += weight / total;
    sum += value * (std::clamp(fraction, low, high) - first);
  }
  return static_cast<float>(sum / (high - low));
}

}  // namespace

float PeerHistogram::to_bin(float log_ratio) { return kBinCount / 2.0F + 4 * log_ratio; }

void PeerHistogram::add(float log_ratio, float share, float score) {
  const float position = to_bin(log_ratio);
  const int first = static_cast<int>(position) - 1;
  for (int bin = first; bin < first + 4; ++bin) {
    const float weight = 1 - std::abs(static_cast<float>(bin) - position) / 2;
    shares_[bin] += weight * share;
    counts_[bin] += weight;
    scores_[bin] += weight * score;
  }
}

PeerHistogram::Peers PeerHistogram::find_peers(float log_ratio) const {
  const float position = to_bin(log_ratio);
  const int bin = static_cast<int>(position);
  const auto interpolate = [&](const std::array<float, kBinCount>& values) {
    return values[bin] + (position - static_cast<float>(bin)) * (values[bin + 1] - values[bin]);
  };
  return {interpolate(shares_), interpolate(scores_) / (interpolate(counts_) + 0.1F)};
}

Population::Population(const Candidates& candidates, Index pixel_count)
    : members(select_disjoint(candidates, kMinPopulationScore,
                              kMaxPopulationFraction * static_cast<float>(pixel_count))),
      is_member(candidates.size()),
      image_pixel_count(static_cast<float>(pixel_count)) {
  if (members.empty()) return;
  Vector<WeightedValue> log_diameters;
  Vector<WeightedValue> log_heights;
  Vector<WeightedValue> intensities;
  for (auto* list : {&log_diameters, &log_heights, &intensities}) list->reserve(members.size());
  float total_weight = 0;
  for (const std::int32_t index : members) {
    const Candidate& member = candidates[index];
    is_member[index] = 1;
    weight += get_weight(member);
    mean_score += get_weight(member) * member.score;
    coverage += member.pixel_count / image_pixel_count;
    // Debris is plentiful, so larger objects weigh more.
    const float biased_weight = get_weight(member) * member.diameter;
    total_weight += biased_weight;
    log_diameters.push_back({fast_log(member.diameter), biased_weight});
    log_heights.push_back({fast_log(member.height), biased_weight});
    intensities.push_back({member.background + member.height, biased_weight});
    for (int i = kEllipseResidual; i <= kTexture; ++i)
      features[i] += biased_weight * member.features[i];
  }
  mean_score /= weight;
  for (float& feature : features) feature /= total_weight;
  for (auto* list : {&log_diameters, &log_heights, &intensities})
    sort_by_key(*list, [](const WeightedValue& entry) { return entry.value; });
  diameter = fast_exp(compute_trimmed_mean(log_diameters, 0.3, 0.7));
  diameter_spread =
      compute_trimmed_mean(log_diameters, 0.6, 0.9) - compute_trimmed_mean(log_diameters, 0.1, 0.4);
  height = fast_exp(compute_trimmed_mean(log_heights, 0.3, 0.7));
  intensity = compute_trimmed_mean(intensities, 0.3, 0.7);
  for (WeightedValue& entry : log_diameters) entry.weight *= fast_exp(-entry.value);
  common_diameter = fast_exp(compute_trimmed_mean(log_diameters, 0.35, 0.65));
  small_diameter = fast_exp(compute_trimmed_mean(log_diameters, 0.1, 0.4));
  for (const std::int32_t index : members) {
    const Candidate& member = candidates[index];
    const float share = get_weight(member) / weight;
    diameters.add(compute_log_ratio(member.diameter, diameter), share, member.score);
    heights.add(compute_log_ratio(member.height, height), share, member.score);
  }
}

std::array<float, kContextInputCount> compute_context_features(const Candidates& candidates,
                                                               Index index,
                                                               const Population& population) {
  const Candidate& candidate = candidates[index];
  const auto count_watersheds = [](const Candidate& c) {
    return static_cast<float>((c.features[kIsIntensityBasin] > 0) + c.is_blob_basin +
                              c.is_distance_basin);
  };
  float agreement = count_watersheds(candidate) * candidate.score;
  float best_equal = 0;
  float best_outer = 0;
  float outer_count = candidate.pixel_count;
  float best_inner = 0;
  float inner_coverage = 0;
  float inner_weight = 0;
  float best_partial = 0;
  for (const auto& [other_index, shared] : candidates.get_overlaps(index)) {
    const Candidate& other = candidates[other_index];
    const float score = other.score;
    if (shared > 0.65F * (candidate.pixel_count + other.pixel_count - shared)) {
      agreement += count_watersheds(other) * score;
      best_equal = std::max(best_equal, score);
    } else if (shared > 0.7F * candidate.pixel_count) {
      if (score > best_outer) outer_count = other.pixel_count;
      best_outer = std::max(best_outer, score);
    } else if (shared > 0.7F * other.pixel_count) {
      best_inner = std::max(best_inner, score);
      inner_coverage += count_watersheds(other) * score * shared / candidate.pixel_count;
      inner_weight += population.is_member[other_index] ? get_weight(other) : 0;
    } else if (shared > 0.25F * std::min(candidate.pixel_count, other.pixel_count)) {
      best_partial = std::max(best_partial, score);
    }
  }
  const bool is_empty = population.members.empty();
  const auto compare = [&](Feature k) {
    return is_empty ? 0 : candidate.features[k] - population.features[k];
  };
  const float intensity = candidate.background + candidate.height - population.intensity;
  const float log_diameter =
      is_empty ? 0 : compute_log_ratio(candidate.diameter, population.diameter);
  const float log_height = is_empty ? 0 : compute_log_ratio(candidate.height, population.height);
  const PeerHistogram::Peers same_size = population.diameters.find_peers(log_diameter);
  const PeerHistogram::Peers same_height = population.heights.find_peers(log_height);
  const float image_fraction = std::min(candidate.pixel_count / population.image_pixel_count, 1.0F);
  const std::array<float, kContextFeatureCount> context{
      candidate.score,
      static_cast<float>(population.is_member[index]),
      static_cast<float>(candidate.is_blob_basin),
      static_cast<float>(candidate.is_distance_basin),
      fast_log(1 + agreement),
      best_equal,
      best_outer,
      compute_log_ratio(outer_count, candidate.pixel_count),
      best_inner,
      fast_log(1 + inner_coverage),
      fast_log(1 + inner_weight),
      best_partial,
      std::sqrt(std::max(image_fraction, kMinImageFraction)),
      population.weight / (population.weight + 4),
      population.mean_score,
      population.coverage,
      population.diameter_spread,
      population.features[kCutFraction],
      population.features[kEllipseResidual],
      log_diameter,
      log_height,
      is_empty ? 0 : intensity / (population.height + 0.5F * std::abs(intensity)),
      compare(kEllipseResidual),
      compare(kElongation),
      compare(kSharpness),
      compare(kTexture),
      std::sqrt(same_size.share),
      same_size.mean_score,
      std::sqrt(same_height.share),
      same_height.mean_score};
  std::array<float, kContextInputCount> inputs{};
  std::copy(context.begin(), context.end(),
            std::copy(candidate.features.begin(), candidate.features.end(), inputs.begin()));
  return inputs;
}

void score_in_context(Candidates& candidates, const Population& population,
                      const NetworkPair& networks, int threads) {
  Vector<float> scores(candidates.size() + kBatchSize);
  parallel_chunks(
      candidates.size(), kCandidatesPerTask, threads, [&](Index start, Index size, int) {
        alignas(64) float inputs[kContextInputCount][kBatchSize]{};
        for (Index first = start; first < start + size; first += kBatchSize) {
          const Index count = std::min(kBatchSize, start + size - first);
          for (Index j = 0; j < count; ++j) {
            const auto features = compute_context_features(candidates, first + j, population);
            for (int i = 0; i < kContextInputCount; ++i) inputs[i][j] = features[i];
          }
          networks.predict(inputs[0], &scores[first]);
        }
      });
  for (std::int32_t i = 0; i < candidates.size(); ++i)
    candidates.items[i].score = std::min(scores[i], kMaxContextGain * candidates[i].score);
}

}  // namespace spectralcut::engines::objects
