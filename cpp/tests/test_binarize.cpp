#include <cstdint>
#include <random>
#include <vector>

#include "check.hpp"
#include "spectralcut/spectralcut.hpp"

using namespace spectralcut;

namespace {

constexpr Index kRows = 333;
constexpr Index kColumns = 601;

/// A square letter C. Plain bars would be a barcode, which is never inverted.
bool is_stroke(Index y, Index x) {
  const bool is_in_box = y % 50 >= 15 && y % 50 < 35 && x % 20 >= 4 && x % 20 < 16;
  return is_in_box && !(y % 50 >= 19 && y % 50 < 31 && x % 20 >= 8);
}

/// Letters under a gradient of illumination. The second line is light on a dark banner.
std::vector<std::uint8_t> draw_page_with_banner() {
  std::vector<std::uint8_t> pixels;
  for (Index y = 0; y < kRows - kRows % 50; ++y) {
    for (Index x = 0; x < kColumns; ++x) {
      const bool dark = is_stroke(y, x) != (y / 50 == 1);
      pixels.push_back(static_cast<std::uint8_t>((dark ? 30 : 230) * (1500 - y) / 1500));
    }
  }
  pixels.resize(kRows * kColumns, pixels.back());
  return pixels;
}

}  // namespace

TEST(labels_dark_and_light_strokes_into_a_transposed_buffer) {
  const std::vector<std::uint8_t> pixels = draw_page_with_banner();
  std::vector<std::uint8_t> labels(pixels.size());
  const PageCounts counts =
      binarize(ImageView(pixels.data(), {kRows, kColumns}), {labels.data(), {1, kRows}});
  for (Index y = 0; y < kRows; ++y) {
    for (Index x = 0; x < kColumns; ++x) {
      CHECK(labels[x * kRows + y] == (y < 300 && is_stroke(y, x) ? kInk : kPaper));
    }
  }
  CHECK(counts.ink == 6 * 30 * 144 && counts.ink + counts.paper == kRows * kColumns);
}

TEST(the_minimum_cut_is_the_first_cheapest_of_all_cuts) {
  constexpr int kSide = 3;
  constexpr int kNodes = kSide * kSide;
  std::mt19937 random(1);
  for (int trial = 0; trial < 200; ++trial) {
    std::vector<std::int16_t> terminals(kNodes);
    std::vector<std::int16_t> links(4 * kNodes);
    for (auto& terminal : terminals) terminal = static_cast<std::int16_t>(random() % 13) - 6;
    for (auto& link : links) link = static_cast<std::int16_t>(random() % 4);
    const auto compute_cost = [&](unsigned source_set) {
      const auto is_source = [&](int node) { return (source_set >> node & 1U) != 0; };
      int sum = 0;
      for (int i = 0; i < kNodes; ++i) {
        if (!is_source(i)) continue;
        sum -= terminals[i];
        if (i % kSide < kSide - 1 && !is_source(i + 1)) sum += links[i];
        if (i / kSide < kSide - 1 && !is_source(i + kSide)) sum += links[kNodes + i];
        if (i % kSide > 0 && !is_source(i - 1)) sum += links[2 * kNodes + i];
        if (i / kSide > 0 && !is_source(i - kSide)) sum += links[3 * kNodes + i];
      }
      return sum;
    };
    unsigned best = 0;  // a subset is_source the lower number
    for (unsigned source_set = 1; source_set < 1U << kNodes; ++source_set)
      best = compute_cost(source_set) < compute_cost(best) ? source_set : best;
    const std::vector<std::uint8_t> actual = minimum_cut(kSide, kSide, terminals, links);
    for (int i = 0; i < kNodes; ++i) CHECK(actual[i] == (best >> i & 1U));
  }
}
