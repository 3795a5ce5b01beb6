#include <algorithm>
#include <spectralcut/spectralcut.hpp>
#include <vector>

#include "check.hpp"
#include "core/random.hpp"

using namespace spectralcut;
using testing::throws;

namespace {

constexpr Index kSize = 300;

/// Three noisy bands with a gap between each two.
template <class T>
std::vector<T> draw_bands() {
  Random random(1);
  std::vector<T> pixels(kSize * kSize);
  for (Index i = 0; i < kSize * kSize; ++i) {
    const Index band = i / (kSize * kSize / 3);
    pixels[i] = static_cast<T>(10 + 40 * band + random.uniform_index(6) + random.uniform_index(6));
  }
  return pixels;
}

template <class T>
void check_bands() {
  const std::vector<T> pixels = draw_bands<T>();
  for (const char* method : {"auto", "dcut", "otsu", "kittler", "tao"}) {
    ThresholdOptions options;
    options.classes = 3;
    options.method = threshold_method(method);
    const ThresholdResult result = threshold(ImageView(pixels.data(), {kSize, kSize}), options);
    CHECK(result.counts == std::vector<std::uint64_t>(3, kSize * kSize / 3));
    CHECK(std::is_sorted(result.labels.begin(), result.labels.end()));
    CHECK(result.thresholds.values == std::vector<Value>{20, 60});
  }
}

}  // namespace

TEST(bands_are_found_in_every_pixel_type) {
  check_bands<std::int8_t>();
  check_bands<std::uint16_t>();
  check_bands<std::int64_t>();
  check_bands<float>();
  check_bands<double>();
}

TEST(masked_bytes_are_counted_exactly) {
  Random random(2);
  constexpr Index kPixels = 900'001;
  std::vector<std::uint8_t> pixels(kPixels);
  std::vector<std::uint8_t> mask(kPixels);
  std::vector<std::uint64_t> expected(256);
  for (Index i = 0; i < kPixels; ++i) {
    pixels[i] = static_cast<std::uint8_t>(random.bits());
    mask[i] = static_cast<std::uint8_t>(random.uniform_index(3) * 64);
    expected[pixels[i]] += mask[i] != 0;
  }
  Histogram histogram;
  histogram.add(ImageView(pixels.data(), {kPixels}).with_mask(mask.data()));
  CHECK(histogram.counts() == expected);
}

TEST(bytes_of_any_range_are_counted_exactly) {
  Random random(3);
  constexpr Index kPixels = 3 * 4096 + 5;
  std::vector<std::uint8_t> pixels(kPixels);
  for (int trial = 0; trial < 300; ++trial) {
    const Index low = random.uniform_index(256);
    const Index range = 1 + random.uniform_index(std::min<Index>(256 - low, 2 << trial % 8));
    std::vector<std::uint64_t> expected(256);
    for (std::uint8_t& pixel : pixels) {
      const bool is_outlier = random.uniform_index(5000) == 0;
      pixel =
          static_cast<std::uint8_t>(is_outlier ? random.bits() : low + random.uniform_index(range));
      ++expected[pixel];
    }
    expected.erase(std::remove(expected.begin(), expected.end(), 0), expected.end());
    Histogram histogram;
    histogram.add(ImageView(pixels.data(), {kPixels}));
    CHECK(histogram.counts() == expected);
  }
}

TEST(the_separate_steps_equal_the_one_call) {
  const std::vector<float> pixels = draw_bands<float>();
  const ImageView image(pixels.data(), {kSize, kSize});
  Workspace workspace;
  Histogram histogram;
  histogram.add(image, workspace);
  histogram.clear();
  for (Index row = 0; row < kSize; row += 100) {
    histogram.add(ImageView(&pixels[row * kSize], {100, kSize}), workspace);
  }
  ThresholdFit fit;
  fit_thresholds(histogram, {}, workspace, fit);
  std::vector<std::uint8_t> labels(pixels.size());
  std::vector<std::uint64_t> counts;
  fit.thresholds.apply(image, labels.data(), 0, &counts);
  CHECK(labels == threshold(image).labels);
  CHECK(counts == fit.counts);
}

TEST(blue_green_red_pixels_give_the_luma_of_their_color) {
  const std::uint8_t pixels[] = {255, 0, 0, 0, 0, 255};
  Histogram histogram;
  histogram.add(ImageView(pixels, {2}).with_bgr().with_mask(pixels, {3}));
  CHECK(histogram.size() == 1 && histogram.level(0) == 29);
}

TEST(malformed_views_are_refused) {
  const std::uint8_t pixels[6] = {};
  CHECK(throws("null", [] { threshold(ImageView(static_cast<float*>(nullptr), {2, 3})); }));
  CHECK(throws("strides", [&] { threshold(ImageView(pixels, {2, 3}, {3})); }));
  CHECK(throws("negative", [&] { threshold(ImageView(pixels, {2, -3})); }));
  CHECK(throws("never combines", [&] { threshold(ImageView(pixels, {3}).with_bands(2)); }));
}
