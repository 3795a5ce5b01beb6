#include "measure.hpp"
#include "spectralcut/grow.hpp"
#include "spectralcut/spots.hpp"

namespace spectralcut::bindings {
namespace {

auto run_spot_search(const ImageWindows& image, const SpotOptions& options) {
  Spots spots = without_gil([&] { return find_spots(image, options); });
  const Shape shape{spots.table.rows(), image.shape.size()};
  return py::make_tuple(to_array(std::move(spots.points), shape), to_dict(std::move(spots.table)));
}

auto run_growth(const View& markers, const py::object& intensities,
                std::optional<double> max_distance, std::optional<bool> dark,
                std::vector<double> spacing, int threads) {
  const auto* image = intensities.cast<const View*>();
  GrowOptions options{max_distance, std::nullopt, std::move(spacing), threads};
  if (dark) options.polarity = *dark ? Polarity::dark : Polarity::bright;
  py::array_t<std::int32_t> labels(to_shape(markers.image.shape));
  std::int32_t* output = labels.mutable_data();
  const bool is_dark = without_gil([&] {
    if (image) return grow_objects(markers.image, image->image, output, options) == Polarity::dark;
    grow_objects(markers.image, output, options);
    return false;
  });
  return py::make_tuple(labels, is_dark);
}

}  // namespace

void bind_assays(py::module_& module) {
  py::class_<SpotOptions>(module, "SpotOptions")
      .def(py::init())
      .def("validate", &SpotOptions::validate)
      .def_readwrite("sigma", &SpotOptions::sigma)
      .def_readwrite("min_snr", &SpotOptions::min_snr)
      .def_readwrite("spacing", &SpotOptions::spacing)
      .def_readwrite("threads", &SpotOptions::threads);
  module.def("find_spots", [](const View& view, const SpotOptions& options) {
    return run_spot_search(view.image, options);
  });
  module.def("find_spots",
             [](const Shape& shape, const py::function& read_window, const SpotOptions& options) {
               py::object window;
               const auto read = [&](const Dims& first, const Dims& window_shape) {
                 const py::gil_scoped_acquire acquire;
                 window = py::none();  // two windows are never held at once
                 window = read_window(to_shape(first), to_shape(window_shape));
                 return window.cast<const View&>().image;
               };
               return run_spot_search({to_dims(shape), read}, options);
             });
  module.def("grow_objects", &run_growth);
}

}  // namespace spectralcut::bindings
