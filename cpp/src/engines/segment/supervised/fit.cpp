// The supervised fit: sample the seeds, compute their features, keep the better of two classifiers.
#include <cmath>

#include "core/errors.hpp"
#include "engines/segment/model.hpp"
#include "engines/segment/supervised/seeds.hpp"
#include "image/read_doubles.hpp"

namespace spectralcut::engines::segment {
namespace {

constexpr int kMaxChannels = 8;

// Strokes contain few independent samples of a coarse feature, so those get lower weights.
constexpr double kWeightPerLevel = 0.45;
constexpr double kEdgeWeight = 0.5;
constexpr double kTextureWeight = 0.25;

/// Texture blurs borders, so it must reduce the error to this ratio, or by this difference.
constexpr double kTextureErrorRatio = 0.58;
constexpr double kTextureErrorDifference = 0.1;
/// Added to both errors, so that negligible ones compare as equal.
constexpr double kErrorOffset = 0.01;

/// Colors suffice if all class means are this many times the sum of their deviations apart.
constexpr double kMinColorSeparation = 3;

/// `max_blur_change`, as a multiple of the mean change that the finest blur makes to the seeds.
constexpr double kBlurChangeFactor = 3.5;
/// In appearance units.
constexpr double kMinEdgeContrast = 9.0;

void reject_spectral_options(const std::vector<Patch>& patches, const SegmentOptions& options) {
  const SegmentOptions defaults;
  const std::pair<const char*, bool> spectral_options[] = {
      {"kernel", options.kernel != defaults.kernel},
      {"objective", options.objective != defaults.objective},
      {"solver", options.solver != defaults.solver},
      {"width", options.width != defaults.width},
      {"position_weight", options.position_weight != defaults.position_weight},
      {"variance_floor", options.variance_floor != defaults.variance_floor},
      {"regularization", options.regularization != defaults.regularization},
      {"partition_classes", options.partition_classes != defaults.partition_classes},
      {"landmarks", options.landmarks != defaults.landmarks},
      {"sampling", options.sampling != defaults.sampling},
      {"samples", options.samples != defaults.samples},
      {"eigenvectors", options.eigenvectors != defaults.eigenvectors},
      {"unit_rows", options.unit_rows != defaults.unit_rows},
      {"partition", std::any_of(patches.begin(), patches.end(),
                                [](const Patch& patch) { return patch.partition.has_value(); })}};
  for (const auto& [name, is_set] : spectral_options) {
    if (is_set) fail(name, " tunes the spectral cut, which seeds replace: pass only one of them");
  }
}

/// Returns the raw samples of the seeds, with the channels interleaved.
std::vector<double> read_seed_samples(const std::vector<Patch>& patches, const SeedSample& seeds) {
  std::vector<double> values;
  for (const auto& tile : seeds.tiles) {
    const Patch& patch = patches[tile.patch_index];
    const PixelReader reader(patch.image);
    for (const Index3& position : tile.positions) {
      for (int c = 0; c < patch.image.channels; ++c)
        read_doubles(reader, c, get_box(patch).index_of(position), 1, &values.emplace_back());
    }
  }
  return values;
}

/// Fits `scale` and `band_mixing` to the seeds, and returns the seeds' channels. A scale from the
/// whole image would treat a small, bright class as outliers.
FloatMatrix fit_channels(const std::vector<Patch>& patches, const SeedSample& seeds,
                         AppearanceScale& scale, AffineMap& band_mixing) {
  const std::vector<double> values = read_seed_samples(patches, seeds);
  const auto count = static_cast<Index>(seeds.classes.size());
  ImageView view = ImageView(values.data(), {count}).with_bands(patches[0].image.channels);
  view.rgb = scale.rgb;
  scale = estimate_appearance_scale({view});
  FloatMatrix channels(view.channels, count);
  std::vector<std::uint8_t> valid(count);
  AppearanceReader(view, scale).read(0, count, channels.data(), count, valid.data());
  if (view.channels <= kMaxChannels) return channels;
  FloatMatrix& axes = band_mixing.matrix;
  axes = find_discriminant_axes({channels, seeds.classes, {}}, kMaxChannels);
  const float gain = 1 / std::sqrt(static_cast<float>(view.channels));  // To the range of one band.
  std::for_each(axes.data(), axes.row(kMaxChannels), [&](float& x) { x *= gain; });
  return band_mixing.apply(as_planar_points(channels));
}

std::vector<double> get_feature_weights(const MultiscaleLayout& layout, bool has_texture) {
  std::vector<double> weights;
  for (const FeatureGroup& group : layout.groups) {
    double weight = std::pow(kWeightPerLevel, group.scale);
    if (group.kind == FeatureGroup::edges) weight *= kEdgeWeight;
    if (group.kind == FeatureGroup::texture && !has_texture) break;
    if (group.kind == FeatureGroup::texture) weight = kTextureWeight;
    weights.insert(weights.end(), group.count, weight);
  }
  return weights;
}

/// The finest blur is not limited yet.
FloatMatrix compute_seed_features(const std::vector<Patch>& patches, const SeedSample& seeds,
                                  const Preprocessing& preprocessing, const SupervisedModel& fit,
                                  int threads) {
  const MultiscaleLayout layout = fit.get_layout(preprocessing);
  FloatMatrix result(layout.feature_count, seeds.classes.size());
  std::vector<float*> columns{result.data()};
  for (const auto& tile : seeds.tiles) columns.push_back(columns.back() + tile.positions.size());
  parallel_for(static_cast<Index>(seeds.tiles.size()), threads, [&](Index i, int) {
    const auto& [patch_index, positions] = seeds.tiles[i];
    const PatchReader patch(patches[patch_index], preprocessing);
    Box box{positions.front(), {1, 1, 1}};
    for (const Index3& position : positions) box = box.united({position, {1, 1, 1}});
    const MultiscaleFeatures features = fit.compute_features(layout, patch, box);
    for (const Index3& position : positions)
      features.interpolate(position, columns[i]++, result.cols());
  });
  return result;
}

/// Returns the largest standard deviation of a class in `channels`, if these alone separate all
/// classes.
std::optional<double> find_separable_deviation(const FloatMatrix& channels,
                                               const SeedSample& seeds) {
  std::vector<linalg::Moments> classes;
  double max_deviation = 0;
  for (std::size_t k = 0; k < seeds.labels.size(); ++k) {
    const linalg::Moments moments = compute_moments(select_columns(
        channels,
        linalg::find_indices(channels.cols(), [&](auto i) { return seeds.classes[i] == k; })));
    const double deviation = std::sqrt(std::max(compute_trace(moments.covariance), 0.0));
    for (const linalg::Moments& other : classes) {
      double separation = 0;
      for (std::size_t c = 0; c < channels.rows(); ++c)
        separation += std::pow(moments.mean[c] - other.mean[c], 2);
      const double deviations =
          deviation + std::sqrt(std::max(compute_trace(other.covariance), 0.0));
      if (std::sqrt(separation) <= kMinColorSeparation * deviations + kMinEdgeContrast)
        return std::nullopt;
    }
    classes.push_back(moments);
    max_deviation = std::max(max_deviation, deviation);
  }
  return max_deviation;
}

/// Trains on each seed's own `channels`. The other features would describe the surroundings of a
/// small object, and extend its class to the background near any other.
void fit_colors(const FloatMatrix& channels, double deviation, const SeedSample& seeds,
                const Preprocessing& preprocessing, SupervisedModel& fit) {
  fit.has_texture = false;
  fit.max_blur_change = 0.0F;
  fit.edge_threshold = static_cast<float>(kMinEdgeContrast * kMinEdgeContrast +
                                          std::pow(kMinColorSeparation * deviation, 2));
  std::vector<double> weights(fit.get_layout(preprocessing).feature_count);
  std::fill_n(weights.begin(), channels.rows(), 1.0);
  FloatMatrix features(weights.size(), channels.cols());
  std::copy(channels.data(), channels.row(channels.rows()), features.data());
  fit.classifier =
      train_classifier({std::move(features), seeds.classes, assign_folds(seeds)}, weights).first;
}

/// Estimates the noise from the finest blur in `features`, and then limits that blur.
void fit_noise(const FloatMatrix& channels, FloatMatrix& features, SupervisedModel& fit) {
  const auto count = static_cast<Index>(channels.rows() * channels.cols());
  double change = 0.0;
  for (Index i = 0; i < count; ++i) change += std::abs(features.data()[i] - channels.data()[i]);
  const double noise = kBlurChangeFactor * change / static_cast<double>(count);
  fit.max_blur_change = static_cast<float>(noise);
  limit_change(channels.data(), fit.max_blur_change, count, features.data());
  fit.edge_threshold = static_cast<float>(kMinEdgeContrast * kMinEdgeContrast +
                                          noise * noise * static_cast<double>(channels.rows()));
}

}  // namespace

Model fit_supervised(const std::vector<Patch>& inputs, const SegmentOptions& options) {
  reject_spectral_options(inputs, options);
  Preprocessing preprocessing = create_preprocessing(inputs, options);
  preprocessing.relative_extent = {};
  const std::vector<Patch> patches = preprocessing.axis_order(inputs);
  const SeedSample seeds = sample_seeds(patches, options.threads);
  const auto class_count = static_cast<int>(seeds.labels.size());
  if (options.classes && options.classes != class_count &&
      options.classes != SegmentOptions().classes)
    fail("seeds mark ", class_count, " classes, and classes is ", *options.classes,
         ": omit classes");

  SupervisedModel fit;
  const FloatMatrix channels = fit_channels(patches, seeds, preprocessing.scale, fit.band_mixing);
  if (const auto deviation = find_separable_deviation(channels, seeds)) {
    fit_colors(channels, *deviation, seeds, preprocessing, fit);
    return {get_common_selection(patches), std::move(preprocessing), seeds.labels, std::move(fit)};
  }
  TrainingSet examples{compute_seed_features(patches, seeds, preprocessing, fit, options.threads),
                       seeds.classes, assign_folds(seeds)};
  fit_noise(channels, examples.features, fit);

  std::array<Classifier, 2> classifiers;  // Without and with texture.
  std::array<double, 2> errors{};
  parallel_for(2, options.threads, [&](Index i, int) {
    std::tie(classifiers[i], errors[i]) =
        train_classifier(examples, get_feature_weights(fit.get_layout(preprocessing), i == 1));
    errors[i] += kErrorOffset;
  });
  fit.has_texture =
      errors[1] < std::max(kTextureErrorRatio * errors[0], errors[0] - kTextureErrorDifference);
  fit.classifier = std::move(classifiers[fit.has_texture]);
  return {get_common_selection(patches), std::move(preprocessing), seeds.labels, std::move(fit)};
}

}  // namespace spectralcut::engines::segment
