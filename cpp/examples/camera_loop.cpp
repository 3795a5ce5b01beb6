// Thresholds frame after frame on the caller's thread, with no allocation after the first.
#include <algorithm>
#include <iostream>
#include <spectralcut/spectralcut.hpp>
#include <vector>

namespace sc = spectralcut;

class FrameThresholder {
 public:
  FrameThresholder() { options_.threads = 1; }

  void process(const sc::ImageView& frame, std::uint8_t* labels) {
    histogram_.clear();
    histogram_.add(frame, workspace_, options_.threads);
    sc::fit_thresholds(histogram_, options_, workspace_, fit_);
    fit_.thresholds.apply(frame, labels, options_.threads);
  }

 private:
  sc::ThresholdOptions options_;
  sc::Workspace workspace_;
  sc::Histogram histogram_;
  sc::ThresholdFit fit_;
};

int main() {
  const int height = 1080;
  const int width = 1920;
  std::vector<std::uint8_t> pixels(height * width, 30);
  std::vector<std::uint8_t> labels(pixels.size());
  FrameThresholder thresholder;
  for (int lit_rows = 100; lit_rows <= 500; lit_rows += 100) {
    std::fill_n(pixels.begin(), lit_rows * width, 200);
    thresholder.process(sc::ImageView(pixels.data(), {height, width}), labels.data());
    const auto found = std::count(labels.begin(), labels.end(), 1) / width;
    std::cout << found << " rows are lit\n";
    if (found != lit_rows) return 1;
  }
}
