// The search of a pyramid for objects, from coarse to fine.
#pragma once

#include <optional>

#include "engines/objects/detection/context.hpp"
#include "engines/objects/detection/proposals.hpp"
#include "spectralcut/flatten.hpp"

namespace spectralcut::engines::objects {

/// One way to read an image, and the candidates that it gives.
struct Hypothesis {
  Projection projection;
  Polarity polarity;
  float min_contrast = 0;
  float noise = 0;  ///< At level 0.
  Candidates candidates{};
};

/// Searches each hypothesis until it has no finer objects to find, and removes those that fall
/// far behind another. With a physical `diameter`, only objects of about that size are candidates.
/// The candidates have their local scores.
void search_pyramid(const Pyramid& pyramid, Vector<Hypothesis>& hypotheses,
                    std::optional<double> diameter, const Network& network, int threads);

/// Calls `process(index, inner_threads)` for each hypothesis, in parallel unless one has enough
/// candidates to keep the threads busy.
void for_each_hypothesis(const Vector<Hypothesis>& hypotheses, int threads,
                         FunctionRef<void(Index, int)> process);

/// How strongly the `selection` speaks for its hypothesis.
float compute_evidence(const Candidates& candidates, const Vector<std::int32_t>& selection,
                       const Pyramid& pyramid);

}  // namespace spectralcut::engines::objects
