#include "spectralcut/image_view.hpp"

#include <limits>
#include <tuple>

#include "core/errors.hpp"

namespace spectralcut {
namespace {

struct TypeInfo {
  const char* name;
  Index bytes;
};

constexpr std::array<TypeInfo, 12> kTypes{{{"bool", 1},
                                           {"uint8", 1},
                                           {"int8", 1},
                                           {"uint16", 2},
                                           {"int16", 2},
                                           {"uint32", 4},
                                           {"int32", 4},
                                           {"uint64", 8},
                                           {"int64", 8},
                                           {"float16", 2},
                                           {"float32", 4},
                                           {"float64", 8}}};

}  // namespace

const char* name_of(PixelType type) { return kTypes.at(static_cast<int>(type)).name; }

Index size_of(PixelType type) { return kTypes.at(static_cast<int>(type)).bytes; }

void Dims::push_back(Index value) {
  if (size_ == kMaxAxes) fail("an image can have at most ", kMaxAxes, " axes");
  values_[size_++] = value;
}

Index Dims::product() const {
  Index total = 1;
  for (const Index value : *this) {
    if (value < 0) fail("an axis cannot have a negative length, got ", value);
    if (value > 0 && total > std::numeric_limits<Index>::max() / value) {
      fail("the shape has over 2^63 pixels");
    }
    total *= value;
  }
  return total;
}

Dims packed_strides(const Dims& shape, Index pixel_bytes) {
  Dims strides = shape;
  for (int axis = shape.size() - 1; axis >= 0; --axis) {
    strides[axis] = pixel_bytes;
    pixel_bytes *= shape[axis];
  }
  return strides;
}

ImageView ImageView::with_bands(int count) const {
  ImageView view = *this;
  view.channels = count;
  view.channel_stride = size_of(type);
  view.rgb = false;
  return view;
}

ImageView ImageView::with_rgb() const {
  ImageView view = with_bands(3);
  view.rgb = true;
  return view;
}

ImageView ImageView::with_bgr() const {
  ImageView view = with_rgb();
  if (data) view.data = static_cast<const char*>(data) + 2 * view.channel_stride;
  view.channel_stride = -view.channel_stride;
  return view;
}

ImageView ImageView::with_mask(const std::uint8_t* validity, const Dims& byte_strides) const {
  ImageView view = *this;
  view.mask = validity;
  view.mask_strides = byte_strides;
  return view;
}

ImageView ImageView::with_ignore(Value value) const {
  ImageView view = *this;
  view.ignore = value;
  return view;
}

ImageView ImageView::channel(int index) const {
  require_between("channel", index, -channels, channels - 1);
  const Index offset = (index < 0 ? index + channels : index) * channel_stride;
  ImageView view = *this;
  if (strides.empty()) view.strides = packed_strides(shape, channels * size_of(type));
  if (data) view.data = static_cast<const char*>(data) + offset;
  if (alpha_offset) view.alpha_offset = *alpha_offset - offset;
  view.channels = 1;
  view.rgb = false;
  view.chosen_channel = index;
  return view;
}

ImageView ImageView::as_in(const Selection& fit) const {
  ImageView view = fit.channel && channels > 1 && !all_channels ? channel(*fit.channel) : *this;
  if (!ignore) view.ignore = fit.ignore;
  return view;
}

void Selection::keep_common(const Selection& other) {
  const auto to_tuple = [](const ArrayLayout& a) {
    return std::tie(a.axes, a.channel_axis, a.length, a.rgb, a.alpha);
  };
  if (channel != other.channel) channel.reset();
  if (!(ignore == other.ignore)) ignore.reset();
  if (to_tuple(array) != to_tuple(other.array)) array = {};
}

}  // namespace spectralcut
