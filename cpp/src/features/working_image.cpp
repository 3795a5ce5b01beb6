#include "features/working_image.hpp"

#include <cmath>
#include <limits>
#include <numeric>
#include <utility>

#include "core/parallel.hpp"
#include "features/codebook.hpp"
#include "filters/distance.hpp"

namespace spectralcut {
namespace {

/// Gives each invalid pixel the color of the nearest valid one, so that filters see no edge there.
void fill_from_nearest_valid(const Array<float>& colors, const Array<std::uint8_t>& valid) {
  const Array<float> distances(valid.box());
  const Array<std::int32_t> sources(valid.box());
  for (Index i = 0; i < valid.size(); ++i)
    distances[i] = valid[i] ? 0 : std::numeric_limits<float>::infinity();
  std::iota(sources.begin(), sources.end(), 0);
  DistanceTransform().compute_squared(distances, {1, 1, 1}, sources);
  for (int c = 0; c < colors.channel_count(); ++c) {
    float* plane = colors.data(c);
    for (Index i = 0; i < valid.size(); ++i) plane[i] = plane[sources[i]];
  }
}

}  // namespace

float get_channel_gain(const ImageView& image, int channel) {
  // Shading changes an object's lightness, but hardly its hue.
  constexpr float kChromaGain = 1.5F;
  if (image.rgb) return channel == 0 ? 1 : kChromaGain;
  // All bands together get the weight of one gray channel.
  return 1 / std::sqrt(static_cast<float>(image.channels));
}

void apply_channel_gains(const ImageView& image, ArrayView<float> colors, int threads) {
  constexpr Index kPixelsPerTask = 1 << 15;
  parallel_chunks(
      colors.pixel_count(), kPixelsPerTask, threads, [&](Index first, Index count, int) {
        for (int c = 0; c < image.channels; ++c) {
          const float gain = get_channel_gain(image, c);
          if (gain != 1)
            std::for_each_n(colors.data(c) + first, count, [=](float& x) { x *= gain; });
        }
      });
}

WorkingImageReader::WorkingImageReader(const ImageView& image, int threads)
    : blocks_{{&image, {}, to_index3(image.shape)}},
      outliers_(detect_outliers(blocks_)),
      source_(image, estimate_appearance_scale(InlierViews(blocks_, outliers_, threads).views())),
      without_impulses_(blocks_, outliers_.keep_only_impulses(), threads),
      threads_(threads) {}

WorkingImage WorkingImageReader::read(const Box& window, Index factor) const {
  const auto downsample = [&](const AppearanceReader& reader) {
    return downsample_appearance(
        reader, {1, std::min(factor, window.shape[1]), std::min(factor, window.shape[2])},
        Box{{}, window.shape}.downscaled({1, factor, factor}), threads_,
        {0, -window.first[1], -window.first[2]});
  };
  AppearanceGrid grid = downsample({without_impulses_.views().front(), source_.scale()});
  WorkingImage image{std::move(grid.values), {}, std::move(grid.valid)};
  if (count_nonzero_bytes(image.valid) < image.valid.size()) {
    fill_from_nearest_valid(image.colors, image.valid);
    if (without_impulses_.is_masked()) image.valid = downsample(source_).valid;
  }
  image.valid_count = count_nonzero_bytes(image.valid);

  const ImageView& view = source_.image();
  apply_channel_gains(view, image.colors, threads_);
  if (view.rgb || view.channels == 1) return image;
  image.band_mean = {image.valid.box(), 1, 0.0F};
  for (int c = 0; c < view.channels; ++c) {
    std::transform(image.band_mean.begin(), image.band_mean.end(), image.colors.data(c),
                   image.band_mean.begin(), [gain = get_channel_gain(view, c)](float sum, float x) {
                     return sum + gain * x;
                   });
  }
  return image;
}

}  // namespace spectralcut
