#include "entry_points.hpp"

#include <algorithm>
#include <cmath>
#include <spectralcut/spectralcut.hpp>
#include <stdexcept>

#include "core/archive.hpp"

#define REQUIRE(...) \
  if (!(__VA_ARGS__)) throw std::logic_error("violated invariant: " #__VA_ARGS__)

namespace spectralcut::fuzz {
namespace {

/// True if each label other than `invalid` occurs exactly `counts[label - first]` times.
template <class Labels, class Counts>
bool counts_match(const Labels& labels, Counts counts, int first, int invalid) {
  for (const int label : labels) {
    if (label == invalid) continue;
    if (label < first || label - first >= static_cast<int>(counts.size())) return false;
    --counts[label - first];
  }
  return std::all_of(counts.begin(), counts.end(), [](auto count) { return count == 0; });
}

template <class Counts>
bool are_all_positive(const Counts& counts) {
  return !counts.empty() && *std::min_element(counts.begin(), counts.end()) > 0;
}

bool all_finite(const std::vector<float>& values) {
  return std::all_of(values.begin(), values.end(), [](float x) { return std::isfinite(x); });
}

std::optional<int> choose_class_count(FuzzInput& input) {
  return input.one_in(8) ? std::nullopt
                         : std::optional(input.one_in(2) ? input.choose_integer(2, 9) : 2);
}

ThresholdOptions choose_threshold_options(FuzzInput& input) {
  ThresholdOptions options;
  const std::vector<std::string_view> names = threshold_method_names();
  options.method = threshold_method(names[input.uniform_index(static_cast<int>(names.size()))]);
  options.classes = choose_class_count(input);
  if (input.one_in(8)) options.lowest = input.choose_number(10);
  if (input.one_in(8)) options.highest = input.choose_number(100);
  if (input.one_in(8)) options.binning.bins = input.choose_integer(2, 250);
  if (input.one_in(8)) options.binning.range = {-input.choose_number(1), input.choose_number(100)};
  if (input.one_in(5)) options.flatten = FlattenOptions{input.choose_optional(Polarity::dark)};
  if (options.method == ThresholdMethod::dcut) {
    options.dcut = {input.choose_optional(input.choose_number(0.1)),
                    input.choose_optional(input.choose_number(1))};
  }
  options.threads = 1;
  return options;
}

void fuzz_threshold(FuzzInput& input) {
  ThresholdOptions options = choose_threshold_options(input);
  const Image image(input, 0, 4);
  const ThresholdResult result = threshold(image.view(), options);
  REQUIRE(result.thresholds.classes() == static_cast<int>(result.counts.size()));
  REQUIRE(are_all_positive(result.counts));
  // Pixels outside a given range are labeled but not counted.
  REQUIRE(options.binning.range || counts_match(result.labels, result.counts, 0, kInvalid));
  std::vector<std::uint8_t> labels(result.labels.size());
  result.thresholds.apply(image.view(), labels.data(), 2);
  REQUIRE(labels == result.labels);
  options.threads = 2;
  REQUIRE(threshold(image.view(), options).labels == result.labels);
}

void fuzz_stack(FuzzInput& input) {
  const ThresholdOptions options = choose_threshold_options(input);
  const Image image(input, 1, 3);
  std::vector<std::uint8_t> labels(image.view().pixels());
  const std::vector<TileFit> fits = threshold_stack(image.view(), options, labels.data());
  REQUIRE(static_cast<Index>(fits.size()) == image.view().shape[0]);
}

void fuzz_histograms(FuzzInput& input) {
  ThresholdOptions options = choose_threshold_options(input);
  Histogram sum(options.binning);
  options.binning = {};
  options.flatten.reset();
  if (input.one_in(2)) {
    std::vector<std::uint64_t> counts(input.uniform_index(200));
    for (auto& count : counts)
      count = input.choose_from<std::uint64_t>({5, 0, 1, 1000, 1ULL << 40U, 1ULL << 56U});
    const std::vector<double> edges =
        generate_values(input, input.one_in(4) ? counts.size() + 1 : 0);
    sum = Histogram(counts, {edges.begin(), edges.end()});
  }
  for (int images = input.uniform_index(3); images > 0; --images)
    sum.add(Image(input, 1, 2).view(), 1);
  const ThresholdFit fit = fit_thresholds(sum + sum, options);
  fit.thresholds.validate();
  REQUIRE(are_all_positive(fit.counts));
}

void fuzz_explicit_thresholds(FuzzInput& input) {
  std::vector<double> values = generate_values(input, input.choose_from({1, 0, 2, 5, 40, 254}));
  values.erase(std::unique(values.begin(), values.end()), values.end());
  const Image image(input, 0, 4);
  std::vector<std::uint8_t> labels(image.view().pixels());
  std::vector<std::uint64_t> counts;
  Thresholds{{values.begin(), values.end()}}.apply(image.view(), labels.data(), 1, &counts);
  REQUIRE(counts_match(labels, counts, 0, kInvalid));
}

SegmentOptions choose_segment_options(FuzzInput& input) {
  SegmentOptions options;
  const std::vector<std::string_view> names = kernel_names();
  options.kernel = parse_kernel(names[input.uniform_index(static_cast<int>(names.size()))]);
  options.classes = choose_class_count(input);
  options.objective = input.choose_from({Objective::ncut, Objective::dcut});
  options.refine = !input.one_in(3);
  options.seed = input.uniform_index(4);
  options.threads = 1;
  if (!input.one_in(2)) return options;
  options.width = input.choose_number(1);
  options.position_weight = input.choose_number(0.5);
  options.variance_floor = input.choose_number(0.05);
  options.partition_classes = input.choose_optional(input.choose_integer(1, 16));
  options.landmarks = input.choose_integer(2, 60);
  options.sampling = input.choose_from({Sampling::spread, Sampling::random});
  options.samples = 60 + input.uniform_index(256);
  options.eigenvectors = input.choose_optional(input.choose_integer(1, 12));
  options.unit_rows = !input.one_in(4);
  return options;
}

void fuzz_segment(FuzzInput& input) {
  SegmentOptions options = choose_segment_options(input);
  const Image image(input, 1, 3);
  if (image.view().pixels() <= 200)
    options.solver = input.choose_from({Solver::nystrom, Solver::exact, Solver::recursive});
  if (input.one_in(8)) {
    for (int axis = 0; axis < image.view().shape.size(); ++axis)
      options.spacing.push_back(input.choose_number(1));
  }
  const Segments result = segment(image.view(), options);
  REQUIRE(are_all_positive(result.counts) &&
          counts_match(result.labels, result.counts, 0, kInvalid));

  const std::string bytes = result.model.serialize();
  const SegmentModel model =
      SegmentModel::deserialize(bytes.substr(0, bytes.size() - input.one_in(16)));
  std::vector<std::uint8_t> labels(result.labels.size());
  model.apply(image.view(), labels.data(), 2);
  REQUIRE(labels == result.labels);
  if (input.one_in(3)) REQUIRE(all_finite(model.embed(image.view(), 1)));
  if (input.one_in(3))
    REQUIRE(are_all_positive(recluster(model, image.view(), input.choose_integer(2, 5), 1).counts));
  const Image other(input, 1, 3);
  labels.resize(other.view().pixels());
  model.apply(other.view(), labels.data(), 1);
}

/// Corrupts a few bytes of a saved fit, and recomputes its checksum.
template <class Fit>
Fit corrupt_fit(const Fit& fit, FuzzInput& input) {
  const std::string bytes = fit.serialize();
  const archive::Kind kind = archive::read_kind(bytes);
  std::string payload(archive::unwrap_payload(kind, bytes));
  for (int changes = 1 + input.uniform_index(3); changes > 0; --changes) {
    const std::size_t index =
        (input.uniform_index(256) * 256 + input.uniform_index(256)) % payload.size();
    payload[index] =
        static_cast<char>(input.choose_from({0, 1, 2, 3, 0x7f, 0xff, input.uniform_index(256)}));
  }
  return Fit::deserialize(archive::wrap_payload(kind, payload));
}

void fuzz_loader(FuzzInput& input) {
  SegmentOptions options = choose_segment_options(input);
  options.landmarks = options.samples = 10;  // so that most bytes are structure
  const Image image(input, 1, 3);
  if (image.view().pixels() <= 30)
    options.solver = input.choose_from({Solver::exact, Solver::recursive});
  std::vector<std::uint8_t> labels(image.view().pixels());
  const auto check_labels = [&](const auto& fit) {
    fit.apply(image.view(), labels.data(), 1);
    for (const std::uint8_t label : labels) REQUIRE(label == kInvalid || label < fit.classes());
  };
  if (input.one_in(4)) {
    return check_labels(
        corrupt_fit(threshold(image.view(), choose_threshold_options(input)).thresholds, input));
  }
  const SegmentModel model = corrupt_fit(segment(image.view(), options).model, input);
  check_labels(model);
  model.embed(image.view(), 1);
  check_labels(recluster(model, image.view(), 2, 1).model);
}

void fuzz_seeds(FuzzInput& input) {
  const Image image(input, 1, 3);
  std::vector<std::uint8_t> strokes(image.view().pixels());
  const int classes = 2 + input.uniform_index(4);
  for (int i = 2 + input.uniform_index(40); i > 0 && !strokes.empty(); --i) {
    strokes[strokes.size() * input.uniform_index(256) / 256] =
        static_cast<std::uint8_t>(1 + 3 * (i % classes));
  }
  Patch patch(image.view());
  patch.seeds = ImageView(strokes.data(), image.view().shape);
  SegmentOptions options;
  options.refine = !input.one_in(3);
  options.threads = 1;
  if (input.one_in(3)) {
    for (int axis = 0; axis < image.view().shape.size(); ++axis)
      options.spacing.push_back(input.choose_integer(1, 9));
  }
  const Segments result = segment(patch, options);
  REQUIRE(all_finite(result.model.embed(image.view(), 1)));
  std::vector<std::uint8_t> labels(strokes.size());
  SegmentModel::deserialize(result.model.serialize()).apply(image.view(), labels.data(), 2);
  REQUIRE(labels == result.labels);
  corrupt_fit(result.model, input).apply(image.view(), labels.data(), 1);
}

RegionOptions choose_region_options(FuzzInput& input) {
  RegionOptions options;
  if (input.one_in(3)) options.count = input.choose_integer(1, 40);
  if (input.one_in(4)) options.scale = input.choose_number(1);
  options.threads = 1;
  return options;
}

void fuzz_regions(FuzzInput& input) {
  RegionOptions options = choose_region_options(input);
  const Image image(input, 2, 2);
  const Regions result = regions(image.view(), options);
  REQUIRE(are_all_positive(result.counts) && counts_match(result.labels, result.counts, 1, 0));
  REQUIRE(!options.count || static_cast<Index>(result.counts.size()) <= *options.count);
  REQUIRE(all_finite(result.hierarchy->boundaries()));
  options.threads = 2;
  REQUIRE(regions(image.view(), options).labels == result.labels);
  REQUIRE(are_all_positive(result.cut(choose_region_options(input)).counts));
}

void fuzz_labels(FuzzInput& input) {
  const Image image(input, 2, 3);
  const ImageView labels = image.view().channel(0);
  MeasureOptions options{{}, input.choose_from({0, 255, -1}), 1};
  if (input.one_in(3)) options.spacing = {input.choose_number(1), input.choose_number(1)};
  if (input.one_in(2) && labels.pixels() < 10'000)
    options.properties = {"solidity",     "feret_diameter_max", "feret_diameter_min",
                          "euler_number", "circularity",        "intensity_median"};
  const Table table = measure(labels, image.view(), options);
  for (const double length : table.column("axis_minor_length")) REQUIRE(std::isfinite(length));
  if (labels.shape.size() > 2) return;
  const Outlines polygons = outlines(labels, {options.background, 1});
  REQUIRE(static_cast<Index>(polygons.label_starts.size()) == table.rows() + 1);
}

void fuzz_assays(FuzzInput& input) {
  const Image image(input, 2, 3);
  std::vector<double> spacing;
  if (input.one_in(3)) spacing.assign(image.view().shape.size(), input.choose_number(1));
  const Spots spots = find_spots(image.view(), {input.choose_optional(input.choose_number(1)),
                                                input.choose_optional(2.0), spacing, 1});
  for (const double coordinate : spots.points) REQUIRE(coordinate >= 0);
  std::vector<std::uint8_t> markers(image.view().pixels());
  for (std::size_t i = input.uniform_index(50); i < markers.size(); i += 1 + markers.size() / 5)
    markers[i] = static_cast<std::uint8_t>(1 + i % 7);
  std::vector<std::int32_t> labels(markers.size());
  grow_objects({markers.data(), image.view().shape}, image.view(), labels.data(),
               {input.choose_optional(input.choose_number(5)), std::nullopt, spacing, 1});
  for (std::size_t i = 0; i < labels.size(); ++i) REQUIRE(!markers[i] || labels[i] == markers[i]);
}

void fuzz_binarize(FuzzInput& input) {
  const Image image(input, 2, 2);
  std::vector<std::uint8_t> labels(image.view().pixels());
  std::vector<std::uint8_t> again(labels.size());
  const PageCounts counts = binarize(image.view(), labels.data(), {1});
  REQUIRE(counts.ink == std::count(labels.begin(), labels.end(), kInk));
  REQUIRE(counts.paper == std::count(labels.begin(), labels.end(), kPaper));
  binarize(image.view(), again.data(), {2});
  REQUIRE(again == labels);
}

void fuzz_select(FuzzInput& input) {
  const Image image(input, 2, 2);
  const auto points = [&] {
    std::vector<Point> seeds(input.uniform_index(3));
    for (Point& point : seeds) point = {input.choose_integer(0, 12), input.choose_integer(0, 12)};
    return seeds;
  };
  Hints hints{{}, points(), points()};
  if (input.one_in(2))
    hints.box = {input.choose_integer(-2, 6), input.choose_integer(-2, 6),
                 input.choose_integer(1, 60), input.choose_integer(1, 60)};
  const Cutout first = select(image.view(), hints, {1});
  REQUIRE(select(image.view(), hints, {2}).mask == first.mask);
  const Cutout next = first.refine(points(), {}, {1});
  const auto at = [&](Point point) {
    return next.mask[point.row * image.view().shape[1] + point.column];
  };
  REQUIRE(std::all_of(next.hints().inside.begin(), next.hints().inside.end(), at));
  REQUIRE(std::none_of(next.hints().outside.begin(), next.hints().outside.end(), at));
}

void fuzz_cluster(FuzzInput& input) {
  ClusterOptions options;
  options.clusters = input.choose_integer(1, 9);
  options.affinity = input.choose_from({Affinity::neighbors, Affinity::gaussian});
  options.objective = input.choose_from({Objective::ncut, Objective::dcut});
  options.landmarks = input.choose_integer(9, 100);
  if (options.affinity == Affinity::gaussian)
    options.sigma = input.choose_optional(input.choose_number(5));
  if (options.affinity == Affinity::neighbors)
    options.neighbors = input.choose_optional(input.choose_integer(2, 30));
  if (options.objective == Objective::dcut)
    options.regularization = input.choose_optional(input.choose_number(0.01));
  options.threads = 1;
  const Index count = input.choose_from({1, 1, 5}) * input.uniform_index(256);
  const Index dims = 1 + input.uniform_index(10);
  const std::vector<double> values = generate_values(input, count * dims);
  const PointView points(values.data(), count, dims);
  const Clusters result = cluster(points, options);
  std::vector<int> counts(result.model.clusters());
  for (const std::int32_t label : result.labels) ++counts.at(label);
  REQUIRE(are_all_positive(counts) && result.model.predict(points, 2) == result.labels);
  REQUIRE(
      all_finite(result.model.transform({generate_values(input, 3 * dims).data(), 3, dims}, 1)));
}

}  // namespace

bool call_entry_point(FuzzInput input) {
  try {
    input.choose_from({fuzz_threshold, fuzz_threshold, fuzz_stack, fuzz_histograms,
                       fuzz_explicit_thresholds, fuzz_segment, fuzz_segment, fuzz_seeds,
                       fuzz_loader, fuzz_loader, fuzz_regions, fuzz_labels, fuzz_assays,
                       fuzz_binarize, fuzz_select, fuzz_cluster})(input);
  } catch (const std::invalid_argument&) {
    return false;
  }
  return true;
}

}  // namespace spectralcut::fuzz
