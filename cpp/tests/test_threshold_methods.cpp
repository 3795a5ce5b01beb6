#include <algorithm>
#include <cmath>
#include <spectralcut/spectralcut.hpp>
#include <vector>

#include "check.hpp"
#include "core/random.hpp"

using namespace spectralcut;

TEST(any_histogram_gets_ascending_thresholds) {
  Random random(3);
  for (int trial = 0; trial < 300; ++trial) {
    std::vector<std::uint64_t> counts(2 +
                                      random.uniform_index(Index{2} << random.uniform_index(12)));
    const int bits = static_cast<int>(1 + random.uniform_index(50));
    for (auto& count : counts)
      count = random.uniform_index(2) * (random.bits() >> (63 - random.uniform_index(bits)));
    counts.front() = counts.back() = 1;
    ThresholdOptions options;
    options.method = trial % 2 ? ThresholdMethod::dcut : ThresholdMethod::automatic;
    options.classes =
        trial % 5 ? std::optional<int>(2 + random.uniform_index(trial % 7 ? 3 : 63)) : std::nullopt;
    if (trial % 3 == 0) options.lowest = random.uniform_index(static_cast<Index>(counts.size()));
    const ThresholdFit fit = fit_thresholds(Histogram(counts), options);
    fit.thresholds.validate();
    CHECK(std::count(fit.counts.begin(), fit.counts.end(), 0) == 0);
    CHECK(fit.thresholds.classes() <= options.classes.value_or(ThresholdOptions::kMaxClasses));
  }
}

TEST(flattened_labels_follow_the_flattened_image_in_any_shape) {
  Random random(4);
  for (int trial = 0; trial < 100; ++trial) {
    const Dims shape{1 + random.uniform_index(3), 1 + random.uniform_index(90),
                     1 + random.uniform_index(trial % 10 ? 90 : 3000)};
    std::vector<std::uint8_t> pixels(shape.product());
    std::vector<std::uint8_t> mask(pixels.size());
    const Index period = 2 + random.uniform_index(60);
    for (Index i = 0; i < shape.product(); ++i) {
      pixels[i] =
          static_cast<std::uint8_t>(i % shape[2] / period % 3 * 60 + random.uniform_index(9));
      mask[i] = trial % 2 || i / 700 % 2 == 0;
    }
    const ImageView image = ImageView(pixels.data(), shape).with_mask(mask.data());
    ThresholdOptions options;
    options.flatten.emplace();
    const ThresholdResult result = threshold(image, options);

    std::vector<float> flattened(pixels.size());
    CHECK(flatten(image, flattened.data()) == result.thresholds.flattening->polarity);
    std::vector<std::uint8_t> labels(pixels.size());
    Thresholds{result.thresholds.values}.apply(ImageView(flattened.data(), shape), labels.data());
    CHECK(labels == result.labels);
  }
}
