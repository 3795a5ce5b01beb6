#include "spectralcut/dcut.hpp"

#include "common.hpp"

namespace spectralcut::bindings {

void bind_dcut(py::module_& module) {
  module.def("gray_level_affinity", [](const py::array& levels, const py::array& counts,
                                       std::optional<double> width) {
    const Index size = levels.size();
    return to_array(gray_level_affinity(to_vector<double>(levels), to_vector<double>(counts),
                                        {width, std::nullopt}),
                    {size, size});
  });
  module.def("dcut_eigenpairs", [](const py::array& affinity, Index count,
                                   std::optional<double> regularization) {
    const std::vector<double> entries = to_vector<double>(affinity);
    DcutEigenpairs pairs = without_gil([&] {
      return dcut_eigenpairs(entries, static_cast<int>(count), {std::nullopt, regularization});
    });
    return py::make_tuple(to_array(std::move(pairs.values), {count}),
                          to_array(std::move(pairs.vectors), {affinity.shape(0), count}));
  });
}

}  // namespace spectralcut::bindings
