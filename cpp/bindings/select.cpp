#include "spectralcut/select.hpp"

#include "common.hpp"

namespace spectralcut::bindings {
namespace {

/// Converts a boolean stroke mask, or an array of (row, column) pairs.
std::vector<Point> to_points(const py::array& seeds) {
  if (seeds.dtype().kind() == 'b') {
    const auto strokes = seeds.cast<Packed<bool>>();
    return marked_points(reinterpret_cast<const std::uint8_t*>(strokes.data()), strokes.shape(0),
                         strokes.shape(1));
  }
  const auto pairs = seeds.cast<Packed<std::int32_t>>();
  std::vector<Point> points(pairs.shape(0));
  for (py::ssize_t i = 0; i < pairs.shape(0); ++i) points[i] = {pairs.at(i, 0), pairs.at(i, 1)};
  return points;
}

/// Returns the mask as an array, and the rest of `cutout` as the state for `refine`.
auto to_python(Cutout&& cutout, const View& view) {
  py::array mask = to_array(std::move(cutout.mask), view.image.shape).view("bool");
  return py::make_tuple(mask, std::move(cutout));
}

}  // namespace

void bind_select(py::module_& module) {
  py::class_<Cutout>(module, "Cutout")
      .def("refine", [](const Cutout& self, const View& view, const py::array& inside,
                        const py::array& outside, int threads) {
        const Hints added{{}, to_points(inside), to_points(outside)};
        return to_python(
            without_gil([&] { return self.refine(added.inside, added.outside, {threads}); }), view);
      });
  module.def("check_selectable", [](const View& view) { check_selectable(view.image); });
  module.def("select", [](const View& view, const std::optional<std::array<Index, 4>>& box,
                          const py::array& inside, const py::array& outside, int threads) {
    Hints hints{{}, to_points(inside), to_points(outside)};
    if (box) hints.box = {(*box)[0], (*box)[1], (*box)[2], (*box)[3]};
    return to_python(without_gil([&] { return select(view.image, hints, {threads}); }), view);
  });
}

}  // namespace spectralcut::bindings
