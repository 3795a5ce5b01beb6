#include <algorithm>
#include <string>
#include <variant>

#include "common.hpp"
#include "spectralcut/stains.hpp"
#include "spectralcut/threshold.hpp"

namespace spectralcut::bindings {
namespace {

Dims copy_dims(const py::ssize_t* values, py::ssize_t count) {
  Dims dims;
  for (py::ssize_t axis = 0; axis < count; ++axis) dims.push_back(values[axis]);
  return dims;
}

bool has_shape(const py::array& array, const Dims& shape) {
  return std::equal(shape.begin(), shape.end(), array.shape(), array.shape() + array.ndim());
}

/// Unless `channel_axis` is zero, the channels of `pixels` have been moved from that axis to the
/// last. With `alpha`, the last channel is alpha.
View make_view(const py::array& pixels, bool swapped, int channel_axis, bool rgb, bool alpha,
               const py::object& channel, const std::optional<py::array>& mask,
               const py::object& ignore, const py::object& nodata) {
  const bool has_channels = channel_axis != 0;
  View view{{}, pixels, py::none()};
  ImageView& image = view.image;
  const py::ssize_t ndim = pixels.ndim() - has_channels;
  image.data = pixels.data();
  image.type = pixel_type(pixels.dtype());
  image.shape = copy_dims(pixels.shape(), ndim);
  image.strides = copy_dims(pixels.strides(), ndim);
  image.swapped_bytes = swapped;
  if (has_channels) {
    image.channels = static_cast<int>(pixels.shape(ndim)) - alpha;
    image.channel_stride = pixels.strides(ndim);
    image.rgb = rgb;
    if (alpha) image.alpha_offset = image.channels * image.channel_stride;
  }
  if (mask) {
    if (mask->itemsize() != 1 || !has_shape(*mask, image.shape)) {
      throw py::value_error("mask must hold one byte for each pixel");
    }
    image.mask = static_cast<const std::uint8_t*>(mask->data());
    image.mask_strides = copy_dims(mask->strides(), ndim);
    view.mask = *mask;
  }
  image.ignore = optional_value(ignore);
  image.nodata = optional_value(nodata);
  // A fit records the layout of a gray array only if it could be mistaken for a color one.
  if (const py::ssize_t length = pixels.shape(pixels.ndim() - 1);
      has_channels || (ndim > 2 && length <= 4)) {
    image.array = {static_cast<int>(pixels.ndim()), channel_axis, static_cast<int>(length), rgb,
                   alpha};
  }
  image.all_channels = py::isinstance<py::str>(channel);
  if (py::isinstance<py::int_>(channel)) image = image.channel(channel.cast<int>());
  return view;
}

/// Returns uninitialized labels for `view`, unless its pixels are in another order than C's.
std::optional<py::array_t<std::uint8_t>> allocate_contiguous_labels(const View& view) {
  const py::array pixels(view.pixels);
  if (pixels.size() > 0 && (pixels.flags() & py::array::c_style) == 0) return std::nullopt;
  return py::array_t<std::uint8_t>(to_shape(view.image.shape));
}

/// Returns a view of `density`, which is that of standard stain `stain` in `rgb`. A fit to it
/// records the stain, and the layout and `ignore` of `rgb`.
View make_stain_view(const View& rgb, const py::array& density, int stain) {
  View view = make_view(density, false, 0, false, false, py::none(), {}, py::none(), py::none());
  view.image.chosen_channel = kFirstStainChannel + stain;
  view.image.array = rgb.image.array;
  view.image.ignore = rgb.image.ignore;
  return view;
}

/// Returns the index of the channel of a fit, or the name of its stain.
std::optional<std::variant<int, std::string>> get_channel(const Selection& selection) {
  if (!selection.channel) return std::nullopt;
  const auto stain = static_cast<std::size_t>(Index{*selection.channel} - kFirstStainChannel);
  if (stain < kStandardStainNames.size()) return std::string(kStandardStainNames[stain]);
  return *selection.channel;
}

}  // namespace

PixelType pixel_type(const py::dtype& dtype) {
  constexpr std::string_view kKinds = "buiuiuiuifff";  // in PixelType's order
  for (std::size_t i = 0; i < kKinds.size(); ++i) {
    const auto type = static_cast<PixelType>(i);
    if (kKinds[i] == dtype.kind() && size_of(type) == dtype.itemsize()) return type;
  }
  throw py::type_error("image must hold booleans, integers or floats of at most 64 bits, got " +
                       py::str(dtype).cast<std::string>());
}

Value to_value(const py::handle& number) {
  if (!py::isinstance<py::int_>(number)) return number.cast<double>();
  if (number < py::int_(INT64_MIN) || number > py::int_(UINT64_MAX)) return number.cast<double>();
  if (number < py::int_(0)) return number.cast<std::int64_t>();
  return number.cast<std::uint64_t>();
}

std::optional<Value> optional_value(const py::object& number) {
  return number.is_none() ? std::nullopt : std::optional(to_value(number));
}

py::object from_value(const Value& value) {
  return value.visit([](auto number) { return py::cast(number); });
}

LabelView label_view(py::array& labels, const ImageView& image) {
  if (labels.itemsize() != 1 || !has_shape(labels, image.shape)) {
    throw py::value_error("out must hold one byte for each pixel");
  }
  return {static_cast<std::uint8_t*>(labels.mutable_data()),
          copy_dims(labels.strides(), labels.ndim())};
}

void bind_view(py::module_& module) {
  module.attr("INVALID") = kInvalid;
  py::class_<Selection>(module, "Selection")
      .def_property_readonly("channel", &get_channel)
      .def_property_readonly(
          "ignore",
          [](const Selection& self) { return self.ignore ? from_value(*self.ignore) : py::none(); })
      .def_property_readonly("array",
                             [](const Selection& self) {
                               const ArrayLayout& array = self.array;
                               return py::make_tuple(array.axes, array.channel_axis, array.length,
                                                     array.rgb, array.alpha);
                             })
      .def(py::pickle(
          [](const Selection& self) { return py::bytes(Thresholds{{}, {}, {}, self}.serialize()); },
          [](const py::bytes& state) { return Thresholds::deserialize(state).selection; }));
  py::class_<View>(module, "View")
      .def(py::init(&make_view))
      .def_readonly("pixels", &View::pixels)
      .def_readonly("mask", &View::mask)
      .def("make_stain_view", &make_stain_view)
      .def("allocate_contiguous_labels", &allocate_contiguous_labels)
      .def_property_readonly("shape", [](const View& view) {
        const Dims& shape = view.image.shape;
        py::tuple lengths(shape.size());
        for (int i = 0; i < shape.size(); ++i) lengths[i] = shape[i];
        return lengths;
      });
}

}  // namespace spectralcut::bindings
