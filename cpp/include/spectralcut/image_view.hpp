#pragma once

#include <array>
#include <cstdint>
#include <initializer_list>
#include <optional>
#include <type_traits>

#include "spectralcut/index.hpp"
#include "spectralcut/value.hpp"

namespace spectralcut {

/// The label that `threshold` and `segment` give to invalid pixels.
inline constexpr std::uint8_t kInvalid = 255;

enum class PixelType {
  boolean,
  uint8,
  int8,
  uint16,
  int16,
  uint32,
  int32,
  uint64,
  int64,
  float16,
  float32,
  float64
};

/// The type's name as NumPy spells it.
const char* name_of(PixelType type);
Index size_of(PixelType type);
inline bool is_float(PixelType type) { return type >= PixelType::float16; }

template <class T>
constexpr PixelType pixel_type_of() {
  static_assert(std::is_arithmetic_v<T> && sizeof(T) <= 8, "pixels are integers or floats");
  if (std::is_same_v<T, bool>) return PixelType::boolean;
  if (std::is_floating_point_v<T>) return sizeof(T) == 4 ? PixelType::float32 : PixelType::float64;
  constexpr bool sign = std::is_signed_v<T>;
  if (sizeof(T) == 1) return sign ? PixelType::int8 : PixelType::uint8;
  if (sizeof(T) == 2) return sign ? PixelType::int16 : PixelType::uint16;
  if (sizeof(T) == 4) return sign ? PixelType::int32 : PixelType::uint32;
  return sign ? PixelType::int64 : PixelType::uint64;
}

/// One number for each axis, slowest axis first. It never allocates.
class Dims {
 public:
  static constexpr int kMaxAxes = 32;

  Dims() = default;
  Dims(std::initializer_list<Index> values) {
    for (const Index value : values) push_back(value);
  }

  void push_back(Index value);
  int size() const { return size_; }
  bool empty() const { return size_ == 0; }
  Index& operator[](int axis) { return values_[axis]; }
  Index operator[](int axis) const { return values_[axis]; }
  const Index* begin() const { return values_.data(); }
  const Index* end() const { return values_.data() + size_; }
  Index product() const;
  bool operator==(const Dims& other) const {
    return size_ == other.size_ && values_ == other.values_;
  }

 private:
  std::array<Index, kMaxAxes> values_{};
  int size_ = 0;
};

/// The byte strides of a packed array in row-major order.
Dims packed_strides(const Dims& shape, Index pixel_bytes);

/// The channel layout of the array behind a view, for front ends such as Python's.
struct ArrayLayout {
  int axes = 0;          ///< Zero if the layout is unknown.
  int channel_axis = 0;  ///< Counted back from the end, which is -1; zero if there is none.
  int length = 0;        ///< The length of the channel axis, or else of the last axis.
  bool rgb = false;
  bool alpha = false;
};

/// The channel and no-data selection of a fit. `apply` uses it for other images.
struct Selection {
  std::optional<int> channel;
  std::optional<Value> ignore;
  ArrayLayout array;

  /// Resets each member that differs from `other`.
  void keep_common(const Selection& other);
};

/// A non-owning view of pixels and their validity. Strides are in bytes, of any sign and alignment;
/// empty strides mean packed, row-major, with channels interleaved.
///
/// A pixel is invalid where the mask or its alpha is zero, where any channel is NaN or
/// infinite, and where any channel equals `ignore` or `nodata`. In RGB, or if that value is zero,
/// every channel must equal it.
struct ImageView {
  const void* data = nullptr;
  PixelType type = PixelType::uint8;
  Dims shape;  ///< The spatial axes; channels are not among them.
  Dims strides;
  bool swapped_bytes = false;

  int channels = 1;
  Index channel_stride = 0;
  bool rgb = false;                   ///< The three channels are red, green and blue.
  std::optional<Index> alpha_offset;  ///< Bytes from a pixel's first channel to its alpha.

  const std::uint8_t* mask = nullptr;
  Dims mask_strides;
  std::optional<Value> ignore;
  std::optional<Value> nodata;  ///< As `ignore`, but fits do not store it.

  std::optional<int> chosen_channel;  ///< Set by `channel`.
  bool all_channels = false;          ///< Overrides the channel stored in a fit.
  ArrayLayout array;

  ImageView() = default;

  /// A gray image.
  template <class T>
  ImageView(const T* pixels, const Dims& extents, const Dims& byte_strides = {})
      : data(pixels), type(pixel_type_of<T>()), shape(extents), strides(byte_strides) {}

  /// The same pixels, each with `count` interleaved bands.
  ImageView with_bands(int count) const;
  /// The same pixels, as interleaved red, green and blue.
  ImageView with_rgb() const;
  /// The same pixels, as interleaved blue, green and red: OpenCV's order.
  ImageView with_bgr() const;
  ImageView with_mask(const std::uint8_t* validity, const Dims& byte_strides = {}) const;
  ImageView with_ignore(Value value) const;
  /// One channel as a gray image; negative indices count from the end.
  ImageView channel(int index) const;

  Selection selection() const { return {chosen_channel, ignore, array}; }
  /// Returns this view with `fit.channel` if it has several channels, and with `fit.ignore` if it
  /// has no `ignore`.
  ImageView as_in(const Selection& fit) const;

  Index pixels() const { return shape.product(); }
};

/// The caller's buffer of one byte per pixel, in the image's shape. Empty strides mean packed.
struct LabelView {
  std::uint8_t* data;
  Dims strides;

  LabelView(std::uint8_t* labels, const Dims& byte_strides = {})
      : data(labels), strides(byte_strides) {}
};

}  // namespace spectralcut
