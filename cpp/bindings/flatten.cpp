#include "flatten.hpp"

namespace spectralcut::bindings {

std::optional<FlattenOptions> to_flatten_options(const FlattenArgument& flatten) {
  if (const auto* name = std::get_if<std::string>(&flatten))
    return FlattenOptions{polarity_named(*name)};
  return std::get<bool>(flatten) ? std::optional(FlattenOptions{}) : std::nullopt;
}

py::object from_flattening(const std::optional<Flattening>& flattening) {
  if (!flattening) return py::none();
  return py::make_tuple(name_of(flattening->polarity), name_of(flattening->source));
}

std::optional<Flattening> to_flattening(const py::handle& names) {
  if (names.is_none()) return std::nullopt;
  const auto [polarity, source] = names.cast<std::pair<std::string, std::string>>();
  return Flattening{polarity_named(polarity), pixel_type(py::dtype(source))};
}

void bind_flatten(py::module_& module) {
  module.def("flatten", [](const View& view, const FlattenArgument& polarity, int threads) {
    const FlattenOptions options = to_flatten_options(polarity).value();
    const Dims& shape = view.image.shape;
    py::array corrected(py::dtype(name_of(flattened_type(view.image.type))),
                        std::vector<py::ssize_t>(shape.begin(), shape.end()));
    void* out = corrected.mutable_data();
    without_gil([&] { flatten(view.image, out, options, threads); });
    return corrected;
  });
}

}  // namespace spectralcut::bindings
