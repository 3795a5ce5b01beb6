#include "spectralcut/stains.hpp"

#include "common.hpp"

namespace spectralcut::bindings {

void bind_stains(py::module_& module) {
  module.attr("STAIN_NAMES") = py::tuple(py::cast(kStandardStainNames));
  module.attr("STAIN_VECTORS") = py::tuple(py::cast(kStandardStains));
  module.def(
      "separate_stains", [](const View& view, const std::vector<StainVector>& stains,
                            std::optional<int> only, std::optional<double> white, int threads) {
        Shape shape = to_shape(view.image.shape);
        if (!only) shape.push_back(static_cast<Index>(stains.size()));
        py::array_t<float> densities(shape);
        float* out = densities.mutable_data();
        without_gil([&] { separate_stains(view.image, stains, out, {white, threads}, only); });
        return densities;
      });
  module.def("estimate_stains", [](const View& view, std::optional<double> white, int threads) {
    const StainEstimate estimate =
        without_gil([&] { return estimate_stains(view.image, {white, threads}); });
    return std::pair(estimate.vectors, estimate.second_stain);
  });
}

}  // namespace spectralcut::bindings
