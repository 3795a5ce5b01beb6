#include "spectralcut/binarize.hpp"

#include "common.hpp"
#include "spectralcut/minimum_cut.hpp"

namespace spectralcut::bindings {

void bind_binarize(py::module_& module) {
  module.def("binarize", [](const View& view, int threads) {
    check_page(view.image);  // before its labels take any memory
    py::array labels = py::array_t<std::uint8_t>(to_shape(view.image.shape));
    const LabelView out = label_view(labels, view.image);
    const PageCounts counts = without_gil([&] { return binarize(view.image, out, {threads}); });
    return py::make_tuple(labels, counts.ink, counts.paper);
  });
  module.def("minimum_cut", [](const Packed<std::int16_t>& terminals, const py::array& links) {
    const Shape shape{terminals.shape(0), terminals.shape(1)};
    const auto nodes = to_vector<std::int16_t>(terminals);
    const auto capacities = to_vector<std::int16_t>(links);
    return to_array(without_gil([&] { return minimum_cut(shape[0], shape[1], nodes, capacities); }),
                    shape);
  });
}

}  // namespace spectralcut::bindings
