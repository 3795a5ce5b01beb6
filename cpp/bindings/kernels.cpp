#include "spectralcut/kernels.hpp"

#include "common.hpp"

namespace spectralcut::bindings {
namespace {

using kernels::Indices;

kernels::Table to_table(const Packed<double>& matrix) {
  return {static_cast<std::size_t>(matrix.shape(0)),
          static_cast<std::size_t>(matrix.shape(1)),
          {matrix.data(), matrix.data() + matrix.size()}};
}

py::array_t<double> to_python(kernels::Table&& table) {
  return to_array(std::move(table.values), std::vector{table.rows, table.cols});
}

template <auto Block, class... Args>
py::array_t<double> kernel_block(const Packed<double>& points, Args... args) {
  const kernels::Table table = to_table(points);
  return to_python(without_gil([&] { return Block(table, args...); }));
}

}  // namespace

void bind_kernels(py::module_& module) {
  module.def("wmd_kernel", &kernel_block<kernels::wmd, const Indices&, const Indices&, bool>);
  module.def("chi2_kernel", &kernel_block<kernels::chi2, const Indices&, double>);
  module.def("squared_kernel", &kernel_block<kernels::squared, const Indices&, double>);
  module.def("class_covariances", [](const Packed<double>& points, const Indices& classes) {
    const kernels::Table table = to_table(points);
    py::list matrices;
    for (kernels::Table& matrix :
         without_gil([&] { return kernels::class_covariances(table, classes); })) {
      matrices.append(to_python(std::move(matrix)));
    }
    return matrices;
  });
  module.def(
      "nystrom", [](const Packed<double>& block, const Indices& landmarks, int count, double mu) {
        const kernels::Table table = to_table(block);
        auto pairs = without_gil([&] { return kernels::nystrom(table, landmarks, count, mu); });
        return py::make_tuple(pairs.values, to_python(std::move(pairs.vectors)), pairs.one_shot);
      });
}

}  // namespace spectralcut::bindings
