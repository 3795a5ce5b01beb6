// What the other candidates say about each one.
#pragma once

#include "engines/objects/detection/candidate.hpp"

namespace spectralcut::engines::objects {

/// The local score above which a candidate counts towards the population.
inline constexpr float kMinPopulationScore = 0.3F;
/// A candidate that covers more of the image may be a dish or a well, and does not count.
inline constexpr float kMaxPopulationFraction = 0.08F;

/// How the members are distributed over the logarithm of a quantity, such as their diameter.
class PeerHistogram {
 public:
  /// Of the members whose `log_ratio` to the typical one is similar.
  struct Peers {
    float share = 0;  ///< Of the population's weight.
    float mean_score = 0;
  };

  void add(float log_ratio, float share, float score);
  Peers find_peers(float log_ratio) const;

 private:
  static constexpr int kBinCount = 40;
  static float to_bin(float log_ratio);

  std::array<float, kBinCount> shares_{};
  std::array<float, kBinCount> counts_{};
  std::array<float, kBinCount> scores_{};
};

/// The objects that the local scores select, described by their robust, weighted means.
struct Population {
  Population(const Candidates& candidates, Index pixel_count);

  Vector<std::int32_t> members;
  Vector<std::uint8_t> is_member;  ///< For each candidate.
  float image_pixel_count;
  float weight = 0;  ///< About the number of members that are surely objects.
  float mean_score = 0;
  float coverage = 0;  ///< The fraction of the image that they cover.
  float diameter = 0;
  float common_diameter = 0;  ///< The median in which large objects weigh no more than small ones.
  float small_diameter = 0;   ///< The lower quartile likewise.
  float diameter_spread = 0;  ///< The logarithm of the ratio of its quartiles.
  float height = 0;
  float intensity = 0;
  std::array<float, 6> features{};  ///< Those that `Feature` names.
  PeerHistogram diameters;
  PeerHistogram heights;
};

inline constexpr int kContextInputCount = kFeatureCount + kContextFeatureCount;

/// Returns the input of the contextual network for candidate `index`.
std::array<float, kContextInputCount> compute_context_features(const Candidates& candidates,
                                                               Index index,
                                                               const Population& population);

/// Replaces the local score of each candidate by its score in context.
void score_in_context(Candidates& candidates, const Population& population,
                      const NetworkPair& networks, int threads);

}  // namespace spectralcut::engines::objects
