#include <algorithm>
#include <cmath>
#include <vector>

#include "check.hpp"
#include "core/random.hpp"
#include "spectralcut/spectralcut.hpp"

using namespace spectralcut;
using spectralcut::testing::throws;

namespace {

constexpr Index kHeight = 190;
constexpr Index kWidth = 231;

std::uint8_t get_band(Index pixel) {
  return static_cast<std::uint8_t>(pixel % kWidth * 3 / kWidth);
}

/// Three vertical bands, from dark to bright, with a little noise.
std::vector<std::uint16_t> draw_bands(Index height = kHeight) {
  std::vector<std::uint16_t> pixels(height * kWidth);
  Random random(1);
  for (Index i = 0; i < height * kWidth; ++i) {
    pixels[i] = static_cast<std::uint16_t>(1000 * get_band(i) + random.uniform_index(200));
  }
  return pixels;
}

double compute_accuracy(const std::vector<std::uint8_t>& labels) {
  const auto size = static_cast<Index>(labels.size());
  Index correct_count = 0;
  for (Index i = 0; i < size; ++i) correct_count += labels[i] == get_band(i);
  return static_cast<double>(correct_count) / static_cast<double>(size);
}

}  // namespace

TEST(every_kernel_finds_the_bands) {
  const auto pixels = draw_bands();
  for (const auto name : kernel_names()) {
    SegmentOptions options;
    options.kernel = parse_kernel(name);
    CHECK(compute_accuracy(segment(ImageView(pixels.data(), {kHeight, kWidth}), options).labels) >
          0.99);
  }
}

TEST(the_exact_solvers_find_the_bands) {
  const auto pixels = draw_bands(3);
  for (const Solver solver : {Solver::exact, Solver::recursive}) {
    SegmentOptions options;
    options.solver = solver;
    CHECK(compute_accuracy(segment(ImageView(pixels.data(), {3, kWidth}), options).labels) == 1);
  }
}

TEST(a_saved_model_gives_the_same_labels_and_can_recluster) {
  const auto pixels = draw_bands();
  const ImageView image(pixels.data(), {kHeight, kWidth});
  const Segments result = segment(image);
  const std::string bytes = result.model.serialize();
  const SegmentModel model = SegmentModel::deserialize(bytes);
  std::vector<std::uint8_t> labels(pixels.size());
  model.apply(image, labels.data());
  CHECK(labels == result.labels);
  CHECK(model.embed(image).size() == pixels.size() * model.embedding_size());
  CHECK(recluster(model, image, 2).counts.size() == 2);
  CHECK(throws("truncated", [&] { SegmentModel::deserialize(bytes.substr(0, bytes.size() / 2)); }));
  CHECK(throws("not a saved fit", [&] { SegmentModel::deserialize("some other bytes"); }));
}

TEST(means_are_in_the_units_of_the_image) {
  const auto pixels = draw_bands();
  const Segments result = segment(ImageView(pixels.data(), {kHeight, kWidth}));
  CHECK(result.means.size() == 3);
  for (std::size_t k = 0; k < result.means.size(); ++k) {
    CHECK(std::abs(result.means[k] - (1000.0 * static_cast<double>(k) + 99.5)) < 10);
  }
}

TEST(classes_from_seeds_keep_their_labels) {
  const auto pixels = draw_bands();
  const std::uint8_t numbers[] = {200, 3, 9};
  std::vector<std::uint8_t> strokes(pixels.size());
  for (Index i = 50 * kWidth; i < 52 * kWidth; ++i) {
    if (get_band(i - 20) == get_band(i + 20)) strokes[i] = numbers[get_band(i)];
  }
  Patch patch(ImageView(pixels.data(), {kHeight, kWidth}));
  patch.seeds = ImageView(strokes.data(), {kHeight, kWidth});
  const Segments result = segment(patch);
  CHECK(result.model.numbers() == std::vector<std::uint8_t>({3, 9, 200}));
  CHECK(result.counts == std::vector<Index>(3, kHeight * kWidth / 3));
  for (Index i = 0; i < kHeight * kWidth; ++i) CHECK(result.labels[i] == numbers[get_band(i)]);

  std::vector<std::uint8_t> labels(pixels.size());
  SegmentModel::deserialize(result.model.serialize()).apply(patch.image, labels.data(), 3);
  CHECK(labels == result.labels);
  CHECK(throws("those of its seeds", [&] { recluster(result.model, patch, 2); }));
  std::replace_if(strokes.begin(), strokes.end(), [](int number) { return number != 3; }, 0);
  CHECK(throws("only one class", [&] { segment(patch); }));
}
