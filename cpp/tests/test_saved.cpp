#include <filesystem>
#include <fstream>
#include <vector>

#include "check.hpp"
#include "core/archive.hpp"
#include "core/random.hpp"
#include "engines/segment/model.hpp"
#include "spectralcut/spectralcut.hpp"

using namespace spectralcut;
using engines::segment::Model;
using engines::segment::SpectralModel;
using testing::throws;

namespace {

constexpr Index kLength = 24;

/// Two bands in the second of two channels, and a first row of no-data.
std::vector<std::uint16_t> make_two_channel_image() {
  std::vector<std::uint16_t> pixels(2 * kLength * kLength);
  Random random(1);
  for (Index i = kLength; i < kLength * kLength; ++i) {
    pixels[2 * i + 1] =
        static_cast<std::uint16_t>(100 + 900 * (i % kLength > 9) + random.uniform_index(50));
  }
  return pixels;
}

}  // namespace

TEST(a_saved_fit_keeps_its_channel_and_nodata_selection) {
  const auto pixels = make_two_channel_image();
  const ImageView both = ImageView(pixels.data(), {kLength, kLength}).with_bands(2);
  const ImageView chosen = both.channel(1).with_ignore(0);
  const auto check_round_trip = [&](const auto& result) {
    result.save("test_saved.fit");
    const SavedFit fit = load("test_saved.fit");
    std::vector<std::uint8_t> labels(both.pixels());
    fit.apply(both, labels.data());
    CHECK(fit.classes() == 2 && labels == result.labels && labels[0] == kInvalid);
  };
  SegmentOptions options;
  options.classes = 2;
  check_round_trip(threshold(chosen));
  check_round_trip(segment(chosen, options));
  std::ofstream("test_saved.fit", std::ios::app) << '!';
  CHECK(throws("damaged", [] { load("test_saved.fit"); }));
  std::filesystem::remove("test_saved.fit");
  CHECK(
      throws<std::filesystem::filesystem_error>("test_saved.fit", [] { load("test_saved.fit"); }));
}

TEST(saving_replaces_only_a_fit_or_an_empty_file) {
  const auto pixels = make_two_channel_image();
  const ThresholdResult result = threshold(ImageView(pixels.data(), {kLength, kLength}));
  const auto save = [&] { result.save("test_replaced.fit"); };
  std::ofstream("test_replaced.fit") << "P5";
  CHECK(throws<std::filesystem::filesystem_error>("not a fit", save));
  CHECK(std::filesystem::file_size("test_replaced.fit") == 2);
  std::filesystem::resize_file("test_replaced.fit", 0);
  save();
  save();
  CHECK(load("test_replaced.fit").classes() == 2);
  std::filesystem::remove("test_replaced.fit");
}

TEST(an_inconsistent_model_is_rejected) {
  const auto pixels = make_two_channel_image();
  const SegmentModel model =
      segment(ImageView(pixels.data(), {kLength, kLength}).with_bands(2)).model;
  const auto is_rejected = [&](void (*damage)(Model&)) {
    Model state = model.state();
    damage(state);
    return throws("damaged", [&] { SegmentModel::deserialize(SegmentModel(state).serialize()); });
  };
  CHECK(!is_rejected([](Model&) {}));
  CHECK(is_rejected([](Model& m) { m.label_of_class.clear(); }));
  CHECK(is_rejected([](Model& m) { m.label_of_class.resize(300); }));
  CHECK(is_rejected([](Model& m) { m.preprocessing.kernel = Kernel::chi2; }));
  CHECK(is_rejected([](Model& m) { m.preprocessing.block_shape[2] = 0; }));
  CHECK(is_rejected(
      [](Model& m) { std::get<SpectralModel>(m.variant).spectrum.landmarks.groups[0] = 16; }));
  CHECK(
      is_rejected([](Model& m) { std::get<SpectralModel>(m.variant).classes.scales.resize(40); }));
}
