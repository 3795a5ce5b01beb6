// Turns a fuzzer's bytes into options and images: mostly ordinary, sometimes extreme or invalid.
#pragma once

#include <cstdint>
#include <initializer_list>
#include <optional>
#include <vector>

#include "spectralcut/image_view.hpp"

namespace spectralcut::fuzz {

/// Each choice uses up a byte. Past the last byte, every choice is the first and simplest.
class FuzzInput {
 public:
  FuzzInput(const std::uint8_t* bytes, std::size_t size) : next_(bytes), end_(bytes + size) {}

  int uniform_index(int count) { return next_ == end_ ? 0 : *next_++ % count; }
  bool one_in(int count) { return uniform_index(count) == count - 1; }

  template <class T>
  T choose_from(std::initializer_list<T> values) {
    return values.begin()[uniform_index(static_cast<int>(values.size()))];
  }

  template <class T>
  std::optional<T> choose_optional(T value) {
    return one_in(4) ? std::optional<T>(value) : std::nullopt;
  }

  /// From `low` to `high`, except now and then.
  int choose_integer(int low, int high);
  /// Near `typical`, except now and then.
  double choose_number(double typical);

 private:
  const std::uint8_t* next_;
  const std::uint8_t* end_;
};

/// A view and its memory, which has no surplus byte, so that a sanitizer sees any overrun.
class Image {
 public:
  Image(FuzzInput& input, int min_axes, int max_axes);
  Image(const Image&) = delete;
  Image& operator=(const Image&) = delete;

  const ImageView& view() const { return view_; }

 private:
  std::vector<std::uint8_t> bytes_;
  std::vector<std::uint8_t> mask_;
  ImageView view_;
};

/// Numbers with some structure: flat, a few levels, steps with noise, or raw bits.
std::vector<double> generate_values(FuzzInput& input, Index count);

}  // namespace spectralcut::fuzz
