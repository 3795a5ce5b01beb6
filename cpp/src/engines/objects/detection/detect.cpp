#include "engines/objects/detection/detect.hpp"

#include <numeric>

#include "analysis/blank.hpp"
#include "analysis/outliers/inlier_views.hpp"
#include "core/radix_sort.hpp"
#include "engines/objects/detection/hypotheses.hpp"
#include "engines/objects/detection/outline.hpp"
#include "engines/objects/detection/selection.hpp"
#include "image/window.hpp"

namespace spectralcut::engines::objects {
namespace {

/// Noise does not reach this median score. Small, packed cells do, which the blank test can take
/// for noise.
constexpr float kMaxNoiseScore = 0.7F;
/// Multiplies the evidence for a stain. In tissue, luma shows the same nuclei less cleanly, and its
/// other polarity shows the lumina.
constexpr float kStainPrior = 1.3F;

bool shows_only_noise(const ImageView& image, const Candidates& candidates,
                      const Vector<std::int32_t>& selection, int threads) {
  return !selection.empty() &&
         candidates[selection[selection.size() / 2]].score <= kMaxNoiseScore &&
         is_blank(image, threads);
}

Vector<RowRun> remove_invalid_pixels(const Vector<RowRun>& runs, const PixelReader& reader) {
  const Index width = to_index3(reader.image().shape)[2];
  Vector<RowRun> valid_runs;
  Vector<std::uint8_t> buffer;
  for (const RowRun& run : runs) {
    buffer.resize(run.end - run.first);
    const std::uint8_t* valid =
        reader.read_validity(run.row * width + run.first, run.end - run.first, buffer.data());
    for (std::int32_t x = run.first; x < run.end; ++x) {
      const std::int32_t first = x;
      while (x < run.end && (!valid || valid[x - run.first])) ++x;
      if (x > first) valid_runs.push_back({run.row, first, x, 0});
    }
  }
  return valid_runs;
}

Detections detect_in_content(const ImageView& image, const DetectionOptions& options,
                             const Model& model, int threads) {
  const GridGeometry geometry{to_index3(image.shape), options.spacing, image.shape.size()};
  OutlierModel outliers = detect_outliers(image);
  outliers.extremes.clear();
  const InlierView inliers(image, outliers, threads);
  const Pyramid pyramid(inliers.view(), geometry, threads);

  Vector<Hypothesis> hypotheses;
  if (options.reading) {
    hypotheses.push_back(
        {options.reading->projection, options.reading->polarity, options.reading->min_contrast});
  } else {
    hypotheses = list_hypotheses(pyramid, options.is_dark);
  }
  search_pyramid(pyramid, hypotheses, options.diameter, model.local, threads);

  Vector<float> evidence(hypotheses.size());
  for_each_hypothesis(hypotheses, threads, [&](Index h, int inner_threads) {
    Candidates& candidates = hypotheses[h].candidates;
    Population population(candidates, image.pixels());
    if (options.diameter) population.diameter = static_cast<float>(*options.diameter);
    score_in_context(candidates, population, model.contextual, inner_threads);
    evidence[h] =
        compute_evidence(candidates, select_disjoint(candidates, kMinPopulationScore), pyramid);
    if (hypotheses[h].projection.is_logarithmic) evidence[h] *= kStainPrior;
  });
  const auto strongest = std::max_element(evidence.begin(), evidence.end());
  const Hypothesis& best = hypotheses[strongest - evidence.begin()];

  Vector<std::int32_t> selection =
      select_disjoint(best.candidates, static_cast<float>(options.min_score));
  if (shows_only_noise(image, best.candidates, selection, threads)) selection.clear();
  const auto count = static_cast<Index>(selection.size());
  Vector<Detection> objects(count);
  const PixelReader reader(image);
  Vector<OutlineTracer> tracers(count_workers(threads, count));
  // Objects that follow each other in `candidates` lie close together in the image.
  Vector<std::int32_t> order(count);
  std::iota(order.begin(), order.end(), 0);
  sort_by_key(order, [&](std::int32_t i) { return static_cast<float>(selection[i]); });
  parallel_for(count, threads, [&](Index task, int worker) {
    const std::int32_t i = order[task];
    const Candidate& candidate = best.candidates[selection[i]];
    objects[i] = {candidate.score,
                  tracers[worker].trace(pyramid, best, candidate, options.fill_holes)};
    if (reader.may_be_invalid()) objects[i].runs = remove_invalid_pixels(objects[i].runs, reader);
  });
  const auto is_empty = [](const Detection& object) { return object.runs.empty(); };
  objects.erase(std::remove_if(objects.begin(), objects.end(), is_empty), objects.end());
  return {{best.projection, best.polarity, best.min_contrast}, *strongest, std::move(objects)};
}

}  // namespace

Detections detect_objects(const ImageView& image, const DetectionOptions& options,
                          const Model& model, int threads) {
  const Box box = find_content(image);
  if (count_elements(box.shape) == image.pixels())
    return detect_in_content(image, options, model, threads);
  const int axis_count = image.shape.size();
  const ImageView content =
      crop_view(image, get_last_axes(box.first, axis_count), get_last_axes(box.shape, axis_count));
  Detections result = detect_in_content(content, options, model, threads);
  for (Detection& object : result.objects) move_runs(box, to_index3(image.shape), object.runs);
  return result;
}

}  // namespace spectralcut::engines::objects
