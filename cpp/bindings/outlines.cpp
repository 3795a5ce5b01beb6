#include "spectralcut/outlines.hpp"

#include "measure.hpp"

namespace spectralcut::bindings {

void bind_outlines(py::module_& module) {
  module.def("outlines", [](const py::tuple& labels, std::int64_t background, int threads) {
    const Slabs slabs = to_slabs(labels);
    Outlines result = without_gil([&] { return outlines(slabs, {background, threads}); });
    const auto to_flat_array = [](auto& values) {
      const Shape length{static_cast<Index>(values.size())};
      return to_array(std::move(values), length);
    };
    return py::make_tuple(to_flat_array(result.labels), to_flat_array(result.label_starts),
                          to_flat_array(result.polygon_starts), to_flat_array(result.ring_starts),
                          to_flat_array(result.points).reshape({-1, 2}));
  });
}

}  // namespace spectralcut::bindings
