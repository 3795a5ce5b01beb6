#include <limits>
#include <vector>

#include "check.hpp"
#include "core/random.hpp"
#include "features/appearance_grid.hpp"

using namespace spectralcut;

namespace {

AppearanceGrid read_blocks(const ImageView& image, Index block_length) {
  return downsample_appearance(AppearanceReader(image, estimate_appearance_scale({image})),
                               {1, block_length, block_length}, 2);
}

}  // namespace

TEST(primaries_have_their_published_lab) {
  const std::uint8_t rgb[] = {255, 0, 0, 0, 255, 0, 0, 0, 255, 119, 119, 119};
  const double lab[4][3] = {
      {53.2, 80.1, 67.2}, {87.7, -86.2, 83.2}, {32.3, 79.2, -107.9}, {50, 0, 0}};
  const AppearanceGrid grid = read_blocks(ImageView(rgb, {1, 4}).with_rgb(), 1);
  for (int pixel = 0; pixel < 4; ++pixel) {
    for (int c = 0; c < 3; ++c) CHECK_NEAR(grid.values.data(c)[pixel], lab[pixel][c], 0.5);
  }
}

TEST(units_and_an_extreme_outlier_change_nothing) {
  constexpr Index kSide = 40;
  std::vector<std::uint8_t> bytes(kSide * kSide * 3);
  std::vector<double> floats(bytes.size());
  Random random(1);
  for (std::size_t i = 0; i < bytes.size(); ++i) {
    bytes[i] = static_cast<std::uint8_t>(20 * random.uniform_index(10));
    floats[i] = bytes[i] * 0x1p-100;
  }
  floats[0] = 1e30;
  const ImageView a(bytes.data(), {kSide, kSide});
  const ImageView b(floats.data(), {kSide, kSide});
  for (const bool rgb : {false, true}) {
    const AppearanceGrid expected = read_blocks(rgb ? a.with_rgb() : a, 1);
    const AppearanceGrid actual = read_blocks(rgb ? b.with_rgb() : b, 1);
    for (int c = 0; c < actual.values.channel_count(); ++c) {
      CHECK(std::abs(actual.values.data(c)[0]) <= 200);
      for (Index i = 1; i < actual.values.pixel_count(); ++i) {
        CHECK_NEAR(actual.values.data(c)[i], expected.values.data(c)[i], 0.01);
      }
    }
  }
}

TEST(blocks_average_their_valid_pixels) {
  constexpr float kNan = std::numeric_limits<float>::quiet_NaN();
  const float pixels[] = {0, 10, 100, 20, kNan, 50, kNan, kNan, 30};
  const AppearanceGrid grid = read_blocks(ImageView(pixels, {3, 3}), 2);
  for (int i = 0; i < 4; ++i) CHECK(grid.valid[i] == (i != 2));
  const float means[] = {10, 75, 0, 30};
  for (int i = 0; i < 4; ++i) CHECK_NEAR(grid.values[i], means[i], 100.0 / 8192);
}
