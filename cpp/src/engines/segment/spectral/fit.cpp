// The spectral fit: statistics, block sample, features, metric, eigenvectors, classes, label order.
#include <deque>

#include "analysis/blank.hpp"
#include "core/errors.hpp"
#include "engines/segment/model.hpp"
#include "engines/segment/spectral/refinement.hpp"
#include "engines/segment/spectral/statistics.hpp"

namespace spectralcut::engines::segment {
namespace {

constexpr int kMinGroups = 3;
constexpr int kMaxAutomaticClasses = 10;
/// The pre-partitions that are tried for an automatic class count. Too few groups blur similar
/// classes, and too many split a shaded class; the best one gives the widest eigengap.
constexpr int kTrialGroupCounts[] = {kMinGroups, 5, kMaxAutomaticClasses};
/// A fit retains at least this many eigenvectors, for `recluster` and for the eigengap.
constexpr int kMinEigenvectors = kMaxAutomaticClasses + 1;
/// Palette values are exact, so they stay distinct however close they are.
constexpr double kPaletteVarianceFloor = 1e-8;
/// Tried in turn as `min_speckle_score`, until despeckling leaves pixels in every class.
constexpr float kSpeckleScores[] = {200.0F, 25.0F, 0.0F};
/// No-data gets no class by merging two classes that are further apart, in appearance units.
constexpr double kMaxShadingDistance = 15;
/// If the last eigenvalue times the class count is below this, one texture has been divided.
constexpr double kMinTextureEigenvalue = 1.4;

/// True if there are several patches, each is one tile, and all can stay in memory.
bool can_cache_tiles(const std::deque<TiledPatch>& patches) {
  constexpr Index kMaxValues = 8 * PixelSample::kMostPixels;
  constexpr int kMinValuesPerPixel = 4;  // As in a tile of the chi2 kernel.
  Index value_count = 0;
  for (const TiledPatch& patch : patches) {
    if (!patch.is_single_tile()) return false;
    value_count +=
        count_elements(patch.pixels.shape) * std::max(patch.reader.channels(), kMinValuesPerPixel);
  }
  return patches.size() > 1 && value_count <= kMaxValues;
}

/// The tiles of some patches, with and without their outliers.
struct TileSet {
  TileSet(const InlierPatches& inputs, const Preprocessing& preprocessing) {
    for (const Patch& patch : inputs.originals) originals.emplace_back(patch, preprocessing);
    // A mask would change a global descriptor everywhere.
    if (!inputs.views.is_masked() || get_feature_extractor(preprocessing.kernel).is_global())
      return;
    for (const Patch& patch : inputs.masked) masked.emplace_back(patch, preprocessing);
  }

  std::deque<TiledPatch>& get(bool is_masked) {
    return is_masked && !masked.empty() ? masked : originals;
  }

  std::deque<TiledPatch> originals, masked;
};

Model start_model(const InlierPatches& inputs, Preprocessing preprocessing,
                  const SegmentOptions& options, std::optional<FloatMatrix>& palette) {
  ImageStatistics statistics =
      analyze_patches(inputs, options.classes.value_or(kMaxAutomaticClasses), preprocessing);
  palette = std::move(statistics.palette);
  SpectralModel fit;
  fit.options = options;
  fit.max_class_count = statistics.max_class_count;
  fit.excludes_nodata = inputs.has_nodata;
  return {get_common_selection(inputs.originals), std::move(preprocessing), {}, std::move(fit)};
}

/// The state of one fit. Its tiles refer to its model's preprocessing, so it cannot move.
class SpectralFitter {
 public:
  /// Analyzes and samples `inputs`. Without `options.classes`, it can only choose a class count.
  SpectralFitter(const InlierPatches& inputs, const InlierPatches& exemplars,
                 const Preprocessing& preprocessing, const SegmentOptions& options)
      : inputs_(inputs),
        model_(start_model(inputs, preprocessing, options, palette_)),
        exemplars_(exemplars, model_.preprocessing) {
    draw_sample();
    if (!extractor_.has_codebook()) return;
    model_.preprocessing.codebook = fit_codebook(sample_.blocks, sample_.differences);
    std::deque<TiledPatch>& patches = tiles_.get(true);
    for_each_patch(patches, caches_tiles_, [&](Index i, int threads) {
      if (patches[i].cached_tile) encode_histograms(*patches[i].cached_tile, threads);
    });
    draw_sample();
  }

  /// Reuses the eigenvectors of `model`.
  SpectralFitter(const InlierPatches& inputs, const InlierPatches& exemplars, Model model)
      : inputs_(inputs), model_(std::move(model)), exemplars_(exemplars, model_.preprocessing) {
    if (extractor_.is_pointwise()) draw_sample();
  }

  SpectralFitter(const SpectralFitter&) = delete;
  SpectralFitter& operator=(const SpectralFitter&) = delete;

  int choose_class_count() {
    if (extractor_.is_pointwise() && is_blank(inputs_.views.views(), threads())) return 1;
    const auto max_count = std::min<std::size_t>(kMaxAutomaticClasses, fit_.max_class_count);
    double max_width = 0;
    std::size_t count = 2;
    for (const int group_count : kTrialGroupCounts) {
      find_spectrum(group_count, kMaxAutomaticClasses);
      const Eigengap gap = find_eigengap(fit_.spectrum, fit_.nodes, max_count, threads());
      if (gap.width > max_width) {
        max_width = gap.width;
        count = count_classes_beyond_noise(gap.class_count);
      }
      if (!uses_partition(model_.preprocessing.kernel) || fit_.options.partition_classes) break;
    }
    return static_cast<int>(count);
  }

  void find_spectrum(int default_group_count, int class_count) {
    const SegmentOptions& options = fit_.options;
    fit_.space = fit_feature_space(sample_, model_.preprocessing,
                                   options.partition_classes.value_or(default_group_count));
    const Nodes nodes = fit_.space.make_nodes(sample_.blocks);
    const IndexList order = nodes.get_group_order();
    fit_.nodes = nodes.select(order);
    fit_.node_appearance = select_columns(sample_.blocks.appearance, order);
    const double floor = palette_ ? kPaletteVarianceFloor : options.variance_floor;
    const int count =
        options.solver == Solver::recursive
            ? class_count
            : std::max({class_count, options.eigenvectors.value_or(0), kMinEigenvectors});
    fit_.spectrum =
        solve_spectrum(fit_metric(fit_.nodes, model_.preprocessing, options.width, floor),
                       fit_.nodes, count, options);
  }

  /// Unexplained pixels may raise the count to `max_count`. Returns false if the inliers are too
  /// uniform to divide, which means that the supposed no-data is the background.
  bool find_classes(std::size_t class_count, std::size_t max_count) {
    fit_.classes = fit_classes(fit_.spectrum, fit_.nodes, fit_.node_appearance,
                               std::min(class_count, fit_.max_class_count), fit_.options);
    if (!extractor_.is_pointwise()) {
      const std::vector<double>& values = fit_.spectrum.extension.values;
      return tiles_.masked.empty() || !inputs_.has_nodata ||
             (class_count <= values.size() &&
              values[class_count - 1] * static_cast<double>(class_count) > kMinTextureEigenvalue);
    }
    const auto search = [&](bool is_masked, const ReplacementLimits& limits) {
      PatchList list;
      for (TileSet* tiles : {&tiles_, &exemplars_}) {
        for (const TiledPatch& patch : tiles->get(is_masked)) list.push_back(&patch);
      }
      return add_rare_classes(fit_.classes, max_count, sample_, list, limits, threads());
    };
    const std::size_t phase_count = search(true, {1 / static_cast<double>(inputs_.valid_count)});
    if (!inputs_.has_nodata) return true;
    // More than two classes may have been requested for the levels of a gradual change.
    if (phase_count == 1)
      return class_count > 2 && !is_blank(inputs_.views.views(), threads()) &&
             search(false, {}) > 1;
    search(false, {0.0, kMaxShadingDistance * kMaxShadingDistance});
    return true;
  }

  Segments finish() && {
    std::vector<std::uint8_t> labels;
    number_classes(choose_despeckling(labels));
    parallel_chunks(labels.size(), kBytesPerTask, threads(), [&](Index first, Index count, int) {
      relabel(&labels[first], count, model_.label_of_class);
    });
    const AxisOrder& order = model_.preprocessing.axis_order;
    if (!labels.empty())
      labels = order.restore(std::move(labels), order.inverse()(inputs_.originals[0].image.shape));
    return {SegmentModel(std::move(model_)), std::move(labels), {}, {}};
  }

 private:
  int threads() const { return fit_.options.threads; }

  /// Calls `visit(index, threads)`. Small patches run in parallel and keep their tiles. Large ones
  /// run in sequence, so that only one is in memory.
  void for_each_patch(std::deque<TiledPatch>& patches, bool is_parallel,
                      FunctionRef<void(Index, int)> visit) const {
    const auto count = static_cast<Index>(patches.size());
    if (is_parallel) return parallel_for(count, threads(), [&](Index i, int) { visit(i, 1); });
    for (Index i = 0; i < count; ++i) {
      visit(i, threads());
      if (count > 1 && !caches_tiles_) patches[i].cached_tile.reset();
    }
  }

  /// Returns `count`, less the classes of the current spectrum that only divide noise.
  std::size_t count_classes_beyond_noise(std::size_t count) const {
    if (count == 2 || !extractor_.is_pointwise()) return count;
    ClassModel classes =
        fit_classes(fit_.spectrum, fit_.nodes, fit_.node_appearance, count, fit_.options);
    return std::max<std::size_t>(count_coherent_classes(std::move(classes), sample_), 2);
  }

  void draw_sample() {
    std::deque<TiledPatch>& patches = tiles_.get(true);
    const Index size =
        fit_.options.solver == Solver::nystrom ? fit_.options.samples : inputs_.valid_count;
    const double block_count = static_cast<double>(inputs_.valid_count) /
                               static_cast<double>(count_elements(patches.front().block_shape));
    BlockSampler sampler(static_cast<double>(size) / block_count, !fit_.options.classes);
    const Index halo = extractor_.get_radius(model_.preprocessing);
    std::vector<const Tile*> cached(patches.size());
    for_each_patch(patches, caches_tiles_, [&](Index i, int threads) {
      patches[i].for_each_tile(halo, threads, [&](const Tile& tile) {
        caches_tiles_ ? static_cast<void>(cached[i] = &tile) : sampler.add_tiles({&tile}, 1);
      });
    });
    if (caches_tiles_) sampler.add_tiles(cached, threads());
    if (palette_) sampler.add_palette(*palette_);
    sample_ = std::move(sampler).finish();
  }

  /// Adds the brightness of the classes in `patches` to `total`. If the fit has a single patch,
  /// this also sets `labels` to its class indices.
  void label_patches(std::deque<TiledPatch>& patches, ClassSums& total,
                     std::vector<std::uint8_t>& labels) {
    std::vector<ClassSums> sums(patches.size());
    const Embedder embedder(fit_.spectrum, fit_.classes.scales.size());
    for_each_patch(patches, caches_tiles_, [&](Index i, int threads) {
      std::vector<std::uint8_t> classes(count_elements(patches[i].pixels.shape));
      write_labels(model_, embedder, patches[i], classes.data(), threads);
      sums[i] = sum_brightness(patches[i].reader, classes.data(), fit_.classes.size(), threads);
      if (tiles_.originals.size() + exemplars_.originals.size() == 1) labels = std::move(classes);
    });
    for (const ClassSums& partial : sums) total += partial;
  }

  /// Returns the brightness of the classes, under the strongest despeckling that retains them all.
  ClassSums choose_despeckling(std::vector<std::uint8_t>& labels) {
    const Preprocessing& preprocessing = model_.preprocessing;
    model_.label_of_class.clear();
    for (const float* score = kSpeckleScores;; ++score) {
      fit_.min_speckle_score = preprocessing.refine ? *score : 0.0F;
      fit_.restores_thin_lines = fit_.min_speckle_score > 0 && extractor_.is_pointwise() &&
                                 count_elements(preprocessing.block_shape) > 1;
      ClassSums total{std::vector<Index>(fit_.classes.size()),
                      std::vector<double>(fit_.classes.size())};
      for (TileSet* tiles : {&tiles_, &exemplars_}) {
        label_patches(tiles->originals, total, labels);
        if (std::count(total.counts.begin(), total.counts.end(), 0) == 0) return total;
      }
      if (fit_.min_speckle_score == 0) return total;
    }
  }

  /// Numbers the classes from dark to bright. A class without pixels here may have some in another
  /// image, so it shares the label of the most similar class.
  void number_classes(const ClassSums& sums) {
    const std::vector<double> brightness = sums.means();
    IndexList order =
        linalg::find_indices(brightness.size(), [&](auto k) { return sums.counts[k] > 0; });
    if (order.empty()) fail_no_valid_pixel();
    std::stable_sort(order.begin(), order.end(),
                     [&](auto a, auto b) { return brightness[a] < brightness[b]; });
    const FloatMatrix means = linalg::transposed<float>(fit_.classes.means);
    IndexList labels =
        find_nearest_centers(as_planar_points(means), select_rows(fit_.classes.means, order));
    for (std::size_t label = 0; label < order.size(); ++label)
      labels[order[label]] = static_cast<std::int32_t>(label);
    model_.label_of_class.assign(labels.begin(), labels.end());
  }

  const InlierPatches& inputs_;
  std::optional<FloatMatrix> palette_;
  Model model_;
  SpectralModel& fit_ = std::get<SpectralModel>(model_.variant);
  const FeatureExtractor& extractor_ = get_feature_extractor(model_.preprocessing.kernel);
  TileSet tiles_{inputs_, model_.preprocessing}, exemplars_;
  bool caches_tiles_ = can_cache_tiles(tiles_.originals);
  BlockSample sample_;
};

}  // namespace

Segments fit_spectral(std::vector<Patch> patches, std::vector<Patch> exemplars,
                      const SegmentOptions& options) {
  const Preprocessing preprocessing = create_preprocessing(patches, options);
  for (auto* list : {&patches, &exemplars}) {
    if (!preprocessing.axis_order.is_identity()) *list = preprocessing.axis_order(std::move(*list));
  }
  // The second iteration has no no-data, and therefore succeeds.
  for (auto outliers = detect_outliers(as_image_blocks(patches));;
       outliers = outliers.keep_only_impulses()) {
    const InlierPatches inputs(patches, outliers, options.threads), rare(exemplars, outliers, 1);
    if (options.solver != Solver::nystrom) validate_exact_size(inputs.valid_count);
    SegmentOptions resolved = options;
    resolved.solver = Solver::nystrom;
    const int count =
        options.classes
            ? *options.classes
            : SpectralFitter(inputs, rare, preprocessing, resolved).choose_class_count();
    resolved.classes = count;
    resolved.solver = options.solver;
    SpectralFitter fitter(inputs, rare, preprocessing, resolved);
    fitter.find_spectrum(std::clamp(count, kMinGroups, kMaxGroups), count);
    if (fitter.find_classes(count, options.classes.value_or(kMaxAutomaticClasses)))
      return std::move(fitter).finish();
  }
}

Segments refit_spectral(Model model, std::vector<Patch> patches, std::vector<Patch> exemplars,
                        int class_count, int threads) {
  auto& fit = std::get<SpectralModel>(model.variant);
  const int max_count = std::max(fit.options.classes.value_or(0),
                                 fit.options.solver == Solver::recursive ? 0 : kMinEigenvectors);
  if (class_count < 2 || class_count > max_count) {
    fail("this fit has eigenvectors for 2 to ", max_count, " classes, got ", class_count,
         ": make a new fit for more");
  }
  fit.options.threads = threads;
  for (auto* list : {&patches, &exemplars}) {
    for (Patch& patch : *list) patch = model.preprocessing.axis_order(adapt_patch(patch, model));
  }
  OutlierModel outliers = detect_outliers(as_image_blocks(patches));
  if (!fit.excludes_nodata) outliers = outliers.keep_only_impulses();
  const InlierPatches inputs(patches, outliers, threads), rare(exemplars, outliers, 1);
  SpectralFitter fitter(inputs, rare, std::move(model));
  fitter.find_classes(class_count, class_count);
  return std::move(fitter).finish();
}

}  // namespace spectralcut::engines::segment
