// The public entry points, which choose between the spectral and the supervised model.
#include <set>

#include "core/errors.hpp"
#include "engines/segment/model.hpp"

namespace spectralcut {

using namespace engines::segment;

namespace {

/// Whether to fit on the PixelSample of `image`, as a chunked array must. Some options need all
/// pixels, and a small image is its own sample.
bool should_sample(const Patch& image, Kernel kernel, Solver solver) {
  return !image.partition && image.extent.empty() && !get_feature_extractor(kernel).is_global() &&
         solver == Solver::nystrom && image.image.pixels() > PixelSample::kMostPixels;
}

Segments add_statistics(Segments result, const Patch& image, int threads) {
  const ClassSums sums =
      result.model.sums(image.image, {result.labels.data(), image.image.shape}, threads);
  result.counts = sums.counts;
  result.means = sums.means();
  return result;
}

Segments apply_model(const SegmentModel& model, const Patch& image, int threads) {
  Segments result{model, std::vector<std::uint8_t>(image.image.pixels()), {}, {}};
  model.apply(image, result.labels.data(), threads);
  return add_statistics(std::move(result), image, threads);
}

const SpectralModel& require_spectral(const SegmentModel& model) {
  if (model.is_seeded())
    fail("the classes of this fit are those of its seeds: make a new fit for others");
  return std::get<SpectralModel>(model.state().variant);
}

}  // namespace

Selection engines::segment::get_common_selection(const std::vector<Patch>& patches) {
  Selection common = patches.front().image.selection();
  for (const Patch& patch : patches) common.keep_common(patch.image.selection());
  return common;
}

Patch engines::segment::adapt_patch(Patch patch, const Model& model) {
  patch.image = patch.image.as_in(model.selection);
  validate_patch(patch, model.preprocessing);
  return patch;
}

SegmentModel::SegmentModel(Model model) : model_(std::make_shared<const Model>(std::move(model))) {}

int SegmentModel::classes() const { return static_cast<int>(numbers().size()); }
const Selection& SegmentModel::selection() const { return model_->selection; }
bool SegmentModel::is_rgb() const { return model_->preprocessing.scale.rgb; }
Kernel SegmentModel::kernel() const { return model_->preprocessing.kernel; }

std::vector<std::uint8_t> SegmentModel::numbers() const {
  const std::set distinct(model_->label_of_class.begin(), model_->label_of_class.end());
  return {distinct.begin(), distinct.end()};
}

bool SegmentModel::is_seeded() const {
  return std::holds_alternative<SupervisedModel>(model_->variant);
}

const std::vector<double>& SegmentModel::eigenvalues() const {
  static const std::vector<double> kEmpty;
  return is_seeded() ? kEmpty : require_spectral(*this).spectrum.extension.values;
}

int SegmentModel::embedding_size() const {
  return is_seeded() ? classes() : static_cast<int>(require_spectral(*this).classes.scales.size());
}

void SegmentModel::apply(const Patch& patch, const LabelView& labels, int threads) const {
  const AxisOrder& order = model_->preprocessing.axis_order;
  const Patch input = order(adapt_patch(patch, *model_));
  const LabelView output(labels.data, order(resolve_strides(patch.image.shape, labels.strides, 1)));
  std::visit([&](auto& fit) { write_labels(*model_, fit, input, output, threads); },
             model_->variant);
}

std::vector<float> SegmentModel::embed(const Patch& patch, int threads) const {
  const AxisOrder& order = model_->preprocessing.axis_order;
  const Patch input = order(adapt_patch(patch, *model_));
  const auto embed = [&](auto& fit) { return embed_pixels(*model_, fit, input, threads); };
  return order.restore(std::visit(embed, model_->variant), patch.image.shape, embedding_size());
}

std::optional<Dims> SegmentModel::halo() const {
  const Preprocessing& preprocessing = model_->preprocessing;
  auto halo = std::visit([&](auto& fit) { return get_halo(*model_, fit); }, model_->variant);
  if (!halo) return std::nullopt;
  // A patch may start inside a block, which is then incomplete too.
  for (int axis = 0; axis < 3; ++axis)
    (*halo)[axis] = ((*halo)[axis] + 1) * preprocessing.block_shape[axis] - 1;
  return get_last_axes(preprocessing.axis_order.inverse()(*halo), preprocessing.axis_count);
}

Segments segment(const Patch& image, const SegmentOptions& options) {
  options.validate();
  const int threads = options.threads;
  if (image.seeds) return apply_model(fit_segments(std::vector{image}, options), image, threads);
  if (should_sample(image, options.kernel, options.solver))
    return apply_model(fit_segments(PixelSample(image, 0, 1, threads), options), image, threads);
  return add_statistics(fit_spectral({image}, {}, options), image, threads);
}

SegmentModel fit_segments(const std::vector<Patch>& patches, const SegmentOptions& options) {
  options.validate();
  if (std::any_of(patches.begin(), patches.end(), [](auto& x) { return x.seeds.has_value(); }))
    return SegmentModel(fit_supervised(patches, options));
  return fit_spectral(patches, {}, options).model;
}

SegmentModel fit_segments(const PixelSample& sample, const SegmentOptions& options) {
  options.validate();
  return fit_spectral(sample.patches(), sample.exemplars(), options).model;
}

Segments recluster(const SegmentModel& model, const Patch& image, int classes, int threads) {
  if (!should_sample(image, model.kernel(), require_spectral(model).options.solver))
    return add_statistics(refit_spectral(model.state(), {image}, {}, classes, threads), image,
                          threads);
  const PixelSample sample(adapt_patch(image, model.state()), 0, 1, threads);
  return apply_model(recluster(model, sample, classes, threads), image, threads);
}

SegmentModel recluster(const SegmentModel& model, const PixelSample& sample, int classes,
                       int threads) {
  require_spectral(model);
  return refit_spectral(model.state(), sample.patches(), sample.exemplars(), classes, threads)
      .model;
}

}  // namespace spectralcut
