// Four operations on a bright square, and point clustering on two rings.
#include <cmath>
#include <iostream>
#include <spectralcut/spectralcut.hpp>
#include <vector>

#ifdef _OPENMP
#error "spectralcut must not pass its compile flags on"
#endif

namespace sc = spectralcut;

namespace {

bool segment_square() {
  const int height = 120;
  const int width = 160;
  std::vector<std::uint8_t> pixels(height * width);
  for (int y = 0; y < height; ++y) {
    for (int x = 0; x < width; ++x) {
      const bool inside = y >= 30 && y < 90 && x >= 50 && x < 110;
      pixels[y * width + x] = (inside ? 190 : 40) + (7 * x + 13 * y) % 11;
    }
  }

  const sc::ImageView image(pixels.data(), {height, width});
  const sc::ThresholdResult classes = sc::threshold(image);

  sc::SegmentOptions options;
  options.classes = 2;
  const sc::Segments segments = sc::segment(image, options);

  const sc::Regions regions = sc::regions(image);

  sc::Hints hints;
  hints.box = {20, 40, 100, 120};
  const sc::Cutout cutout = sc::select(image, hints);

  std::cout << "threshold: " << classes.counts.back() << " bright pixels\n"
            << "segment:   " << segments.counts.back() << " bright pixels\n"
            << "regions:   " << regions.counts.size() << " regions\n";
  return classes.counts.back() == 3600 && segments.counts.back() == 3600 &&
         regions.counts.size() == 2 && cutout.mask == classes.labels;
}

bool cluster_rings() {
  const int count = 2000;
  std::vector<double> xy;
  for (int i = 0; i < count; ++i)
    xy.insert(xy.end(), {(1 + i % 2) * std::cos(i), (1 + i % 2) * std::sin(i)});

  const sc::Clusters clusters = sc::cluster(sc::PointView(xy.data(), count, 2));

  int correct = 0;
  for (int i = 0; i < count; ++i)
    correct += (clusters.labels[i] == clusters.labels[0]) == (i % 2 == 0);
  std::cout << "cluster:   " << correct << " of " << count << " points on their ring\n";
  return correct == count;
}

}  // namespace

int main() { return segment_square() && cluster_rings() ? 0 : 1; }
