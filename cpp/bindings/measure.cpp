#include "spectralcut/measure.hpp"

#include "measure.hpp"

namespace spectralcut::bindings {

py::dict to_dict(Table&& table) {
  py::dict columns;
  const Shape rows{table.rows()};
  for (Table::Column& column : table.columns) {
    auto array =
        std::visit([&](auto& values) -> py::array { return to_array(std::move(values), rows); },
                   column.values);
    columns[py::str(column.name)] = array.itemsize() == 1 ? array.view("bool") : array;
  }
  return columns;
}

Slabs to_slabs(const py::tuple& source) {
  const py::handle read = source[1];
  const auto slab = std::make_shared<py::object>();
  return {to_dims(source[0].cast<Shape>()), [read, slab](Index first) {
            const py::gil_scoped_acquire acquire;
            *slab = py::none();  // two slabs are never held at once
            *slab = read(first);
            return slab->cast<const View&>().image;
          }};
}

void bind_measure(py::module_& module) {
  module.def(
      "measure",
      [](const py::tuple& labels, const std::vector<py::tuple>& images, std::vector<double> spacing,
         std::int64_t background, int threads, std::vector<std::string> properties,
         const std::optional<py::tuple>& parents, std::int64_t parent_background) {
        MeasureOptions options{std::move(spacing), background, threads, std::move(properties)};
        if (parents) options.parents = to_slabs(*parents);
        options.parent_background = parent_background;
        const Slabs label_slabs = to_slabs(labels);
        std::vector<Slabs> image_slabs;
        std::transform(images.begin(), images.end(), std::back_inserter(image_slabs), to_slabs);
        return to_dict(without_gil([&] { return measure(label_slabs, image_slabs, options); }));
      });
}

}  // namespace spectralcut::bindings
