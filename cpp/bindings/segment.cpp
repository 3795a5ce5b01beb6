#include "spectralcut/segment.hpp"

#include "common.hpp"

namespace spectralcut::bindings {
namespace {

Patch make_patch(const View& view, const View* partition, const View* seeds, const Shape& origin,
                 const Shape& extent) {
  Patch patch(view.image, to_dims(origin), to_dims(extent));
  if (partition) patch.partition = partition->image;
  if (seeds) patch.seeds = seeds->image;
  return patch;
}

auto to_python(Segments&& segments, const Patch& patch) {
  return py::make_tuple(segments.model, to_array(std::move(segments.labels), patch.image.shape),
                        segments.counts, segments.means);
}

template <class T>
auto pickle_as_bytes() {
  return py::pickle([](const T& self) { return py::bytes(self.serialize()); },
                    [](const py::bytes& state) { return T::deserialize(state); });
}

void bind_segment_options(py::module_& module) {
  py::class_<SegmentOptions>(module, "SegmentOptions")
      .def(py::init())
      .def("validate", &SegmentOptions::validate)
      .def_readwrite("classes", &SegmentOptions::classes)
      .def_readwrite("seed", &SegmentOptions::seed)
      .def_readwrite("refine", &SegmentOptions::refine)
      .def_readwrite("spacing", &SegmentOptions::spacing)
      .def_readwrite("width", &SegmentOptions::width)
      .def_readwrite("position_weight", &SegmentOptions::position_weight)
      .def_readwrite("variance_floor", &SegmentOptions::variance_floor)
      .def_readwrite("regularization", &SegmentOptions::regularization)
      .def_readwrite("partition_classes", &SegmentOptions::partition_classes)
      .def_readwrite("landmarks", &SegmentOptions::landmarks)
      .def_readwrite("samples", &SegmentOptions::samples)
      .def_readwrite("eigenvectors", &SegmentOptions::eigenvectors)
      .def_readwrite("unit_rows", &SegmentOptions::unit_rows)
      .def_readwrite("threads", &SegmentOptions::threads)
      .def_property("kernel", nullptr, choice_setter(&SegmentOptions::kernel, parse_kernel))
      .def_property("objective", nullptr,
                    choice_setter(&SegmentOptions::objective, parse_objective))
      .def_property("solver", nullptr, choice_setter(&SegmentOptions::solver, parse_solver))
      .def_property("sampling", nullptr, choice_setter(&SegmentOptions::sampling, parse_sampling));
}

void bind_model(py::class_<SegmentModel>& model) {
  model.def_property_readonly("classes", &SegmentModel::classes)
      .def_property_readonly("numbers", &SegmentModel::numbers)
      .def_property_readonly("seeded", &SegmentModel::is_seeded)
      .def_property_readonly("selection", &SegmentModel::selection)
      .def_property_readonly("rgb", &SegmentModel::is_rgb)
      .def_property_readonly("embedding_size", &SegmentModel::embedding_size)
      .def("save", &SegmentModel::save)
      .def("serialize", [](const SegmentModel& self) { return py::bytes(self.serialize()); })
      .def_property_readonly("eigenvalues", &SegmentModel::eigenvalues)
      .def_property_readonly("kernel",
                             [](const SegmentModel& self) {
                               return kernel_names()[static_cast<std::size_t>(self.kernel())];
                             })
      .def_property_readonly("halo",
                             [](const SegmentModel& self) {
                               const auto halo = self.halo();
                               return halo ? std::optional(to_shape(*halo)) : std::nullopt;
                             })
      .def("apply",
           [](const SegmentModel& self, const Patch& patch, py::array& out, int threads) {
             const LabelView labels = label_view(out, patch.image);
             without_gil([&] { self.apply(patch, labels, threads); });
           })
      .def("sum_classes",
           [](const SegmentModel& self, const View& image, const View& labels, int threads) {
             return without_gil([&] { return self.sums(image.image, labels.image, threads); });
           })
      .def("embed",
           [](const SegmentModel& self, const Patch& patch, int threads) {
             Dims shape = patch.image.shape;
             shape.push_back(self.embedding_size());
             return to_array(without_gil([&] { return self.embed(patch, threads); }), shape);
           })
      .def("recluster",
           [](const SegmentModel& self, const Patch& patch, int classes, int threads) {
             return to_python(without_gil([&] { return recluster(self, patch, classes, threads); }),
                              patch);
           })
      .def("recluster_sample",
           [](const SegmentModel& self, const PixelSample& sample, int classes, int threads) {
             return without_gil([&] { return recluster(self, sample, classes, threads); });
           })
      .def(pickle_as_bytes<SegmentModel>());
}

void bind_sample(py::module_& module) {
  py::class_<PixelSample>(module, "PixelSample")
      .def(py::init([](const Patch& patch, Index image, Index images) {
        return without_gil([&] { return PixelSample(patch, image, images); });
      }))
      .def_readonly_static("MAX_IMAGES", &PixelSample::kMostImages)
      .def_static("get_alignment",
                  [](const Shape& extent, Index images) {
                    return to_shape(PixelSample::alignment(to_dims(extent), images));
                  })
      .def("__add__", [](PixelSample a, const PixelSample& b) { return a += b; })
      .def("fit",
           [](const PixelSample& self, const SegmentOptions& options) {
             return without_gil([&] { return fit_segments(self, options); });
           })
      .def(pickle_as_bytes<PixelSample>());
}

}  // namespace

void bind_segment(py::module_& module) {
  module.attr("SEGMENT_KERNELS") = py::tuple(py::cast(kernel_names()));
  py::class_<Patch>(module, "Patch")
      .def(py::init(&make_patch), py::keep_alive<1, 2>(), py::keep_alive<1, 3>(),
           py::keep_alive<1, 4>());
  py::class_<ClassSums>(module, "ClassSums")
      .def_readonly("counts", &ClassSums::counts)
      .def("compute_means", &ClassSums::means)
      .def("__add__", [](ClassSums a, const ClassSums& b) { return a += b; })
      .def(py::pickle([](const ClassSums& self) { return std::pair(self.counts, self.sums); },
                      [](const std::pair<std::vector<Index>, std::vector<double>>& state) {
                        return ClassSums{state.first, state.second};
                      }));
  module.def("get_seed_tiling", [](int ndim) {
    const SeedTiles tiles = seed_tiles(ndim);
    return std::pair(tiles.side, tiles.margin);
  });
  bind_segment_options(module);
  // The two classes name each other in their signatures, so one is registered first.
  py::class_<SegmentModel> model(module, "SegmentModel");
  bind_sample(module);
  bind_model(model);
  module.def("segment", [](const Patch& patch, const SegmentOptions& options) {
    return to_python(without_gil([&] { return segment(patch, options); }), patch);
  });
  module.def("fit_segments", [](const std::vector<Patch>& patches, const SegmentOptions& options) {
    return without_gil([&] { return fit_segments(patches, options); });
  });
}

}  // namespace spectralcut::bindings
