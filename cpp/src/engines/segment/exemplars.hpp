// A mergeable sketch of the distinct colors of images, which finds objects too rare to be sampled.
//
// Color space is divided into cubic bins of length 2^exponent, where the exponent is the smallest
// at which at most kMaxExemplars bins are occupied. Each bin retains its flattest window of 2 x 2
// pixels, so an object takes precedence over the blurred edges that pass through its color. Bins
// nest, so the result does not depend on the order or the chunks in which windows are added.
#pragma once

#include <array>
#include <map>

#include "image/box.hpp"
#include "image/pixel_reader.hpp"

namespace spectralcut::engines::segment {

struct Exemplar {
  /// Channel c is added to entry c % 4, since the bins of many channels would all be distinct.
  std::array<float, 4> color{};
  float range = 0.0F;  ///< The window's maximum minus its minimum, summed over the channels.
  Index image_index = 0;
  Index3 position{};  ///< The window's first pixel.
};

class ExemplarSketch {
 public:
  static constexpr int kMinExponent = -149;

  explicit ExemplarSketch(int exponent = kMinExponent) : exponent_(exponent) {}

  void add(const Exemplar& exemplar);
  /// Adds the windows at every fourth pixel along each axis of `reader`, which covers `pixels`.
  void add_image(const PixelReader& reader, const Box& pixels, Index image_index, int threads);

  int exponent() const { return exponent_; }
  bool contains(const Exemplar& exemplar) const;
  /// In the order of their bins.
  std::vector<Exemplar> get_exemplars() const;

 private:
  using Bin = std::array<double, 4>;

  Bin get_bin(const Exemplar& exemplar) const;
  void insert(const Exemplar& exemplar);
  ExemplarSketch coarsen(int exponent) const;
  void add_strip(const PixelReader& reader, const Box& pixels, const Box& strip, Index image_index);

  int exponent_;
  std::map<Bin, Exemplar> bins_;
};

}  // namespace spectralcut::engines::segment
