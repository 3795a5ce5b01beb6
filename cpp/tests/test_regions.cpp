#include <algorithm>
#include <cstdint>
#include <vector>

#include "check.hpp"
#include "spectralcut/spectralcut.hpp"

using namespace spectralcut;

namespace {

/// Returns an RGB image with vertical red, green and blue bands.
std::vector<std::uint8_t> draw_bands(Index height, Index width) {
  std::vector<std::uint8_t> pixels(height * width * 3, 20);
  for (Index i = 0; i < height * width; ++i) pixels[i * 3 + i % width * 3 / width] = 220;
  return pixels;
}

}  // namespace

TEST(finds_bands_with_and_without_downsampling) {
  for (const Index width : {3, 100, 1003}) {
    const Index height = width * 2 / 3;
    const std::vector<std::uint8_t> pixels = draw_bands(height, width);
    const Regions result = regions(ImageView(pixels.data(), {height, width}).with_rgb());
    std::vector<std::int32_t> expected(height * width);
    for (Index i = 0; i < height * width; ++i)
      expected[i] = static_cast<std::int32_t>(1 + i % width * 3 / width);
    CHECK(result.labels == expected);
  }
}

TEST(cuts_again_and_respects_a_mask) {
  constexpr Index kHeight = 601;
  constexpr Index kWidth = 903;
  const std::vector<std::uint8_t> pixels = draw_bands(kHeight, kWidth);
  std::vector<std::uint8_t> valid(kHeight * kWidth, 1);
  std::fill_n(valid.begin(), kWidth + 5, 0);
  std::fill_n(valid.begin() + 300 * kWidth, kWidth, 0);
  const Regions result =
      regions(ImageView(pixels.data(), {kHeight, kWidth}).with_rgb().with_mask(valid.data()));
  CHECK(result.counts.size() == 6);
  CHECK(result.hierarchy->min_count() == 2);

  RegionOptions options;
  options.count = 2;
  CHECK(result.cut(options).counts == std::vector<Index>{299 * kWidth - 5, 300 * kWidth});
  options.count = 1;
  CHECK(testing::throws("at least 2", [&] { return result.cut(options); }));
}

TEST(rejects_inconsistent_runs_and_merges) {
  const std::vector<RegionHierarchy::Run> runs{{1, 0}, {2, 1}, {3, 2}};
  const RegionHierarchy hierarchy({1, 3}, runs, {{1, 2, 1.0F}, {0, 1, 3.0F}});
  CHECK(hierarchy.boundaries() == std::vector<float>{0.75F, 0.5F, 0.0F});
  CHECK(testing::throws("runs", [&] { return RegionHierarchy({2, 3}, runs, {}); }));
  CHECK(testing::throws("merges", [&] { return RegionHierarchy({1, 3}, runs, {{0, 3, 1.0F}}); }));
  CHECK(testing::throws("merges", [&] { return RegionHierarchy({1, 3}, runs, {{1, 1, 1.0F}}); }));
}
