#include "spectralcut/cluster.hpp"

#include "common.hpp"

namespace spectralcut::bindings {
namespace {

PointView to_point_view(const py::array& points) {
  const auto view = [&](const auto* data) {
    return PointView(data, points.shape(0), points.shape(1), points.strides(0), points.strides(1));
  };
  if (points.ndim() == 2 && py::array_t<float>::check_(points))
    return view(static_cast<const float*>(points.data()));
  if (points.ndim() == 2 && py::array_t<double>::check_(points))
    return view(static_cast<const double*>(points.data()));
  throw py::type_error("points must be a 2-D array of float32 or float64");
}

auto cut_graph(const GraphView& view, const ClusterOptions& options) {
  GraphClusters result = without_gil([&] { return cluster_graph(view, options); });
  const auto columns = static_cast<Index>(result.eigenvalues.size());
  return py::make_tuple(to_array(std::move(result.labels), {view.nodes}), result.clusters,
                        result.eigenvalues,
                        to_array(std::move(result.embedding), {view.nodes, columns}));
}

auto cut_dense_graph(const Packed<double>& matrix, const ClusterOptions& options) {
  if (matrix.ndim() != 2 || matrix.shape(0) != matrix.shape(1))
    throw py::value_error("the matrix must be square");
  return cut_graph({matrix.data(), matrix.shape(0)}, options);
}

template <class I>
auto cut_sparse_graph(const Packed<double>& weights, const Packed<I>& starts,
                      const Packed<I>& columns, const ClusterOptions& options) {
  const Index nodes = starts.size() - 1;
  if (nodes < 0 || starts.at(nodes) > std::min(weights.size(), columns.size()))
    throw py::value_error("the sparse matrix has fewer entries than its rows claim");
  return cut_graph({weights.data(), nodes, starts.data(), columns.data()}, options);
}

auto fit_points(const py::array& points, const ClusterOptions& options) {
  const PointView view = to_point_view(points);
  Clusters result = without_gil([&] { return cluster(view, options); });
  return py::make_tuple(to_array(std::move(result.labels), {view.count}), std::move(result.model));
}

py::array predict(const ClusterModel& model, const py::array& points, int threads) {
  const PointView view = to_point_view(points);
  return to_array(without_gil([&] { return model.predict(view, threads); }), {view.count});
}

py::array transform(const ClusterModel& model, const py::array& points, int threads) {
  const PointView view = to_point_view(points);
  return to_array(without_gil([&] { return model.transform(view, threads); }),
                  {view.count, model.components()});
}

template <class Model>
auto tie_members(Model& model) {
  return std::tie(model.origin, model.unit, model.landmarks, model.eigenvectors, model.centres,
                  model.eigenvalues, model.kernel.neighbors, model.kernel.sharpness,
                  model.kernel.max_lead, model.sigma);
}

ClusterModel restore_model(const py::tuple& state) {
  ClusterModel model;
  std::size_t next = 0;
  std::apply(
      [&](auto&... field) { ((field = state[next++].cast<std::decay_t<decltype(field)>>()), ...); },
      tie_members(model));
  return model;
}

}  // namespace

void bind_cluster(py::module_& module) {
  py::class_<ClusterModel>(module, "ClusterModel")
      .def_readonly("eigenvalues", &ClusterModel::eigenvalues)
      .def_readonly("sigma", &ClusterModel::sigma)
      .def_property_readonly("clusters", &ClusterModel::clusters)
      .def("predict", &predict)
      .def("transform", &transform)
      .def(py::pickle(
          [](const ClusterModel& model) { return py::tuple(py::cast(tie_members(model))); },
          &restore_model));
  py::class_<ClusterOptions>(module, "ClusterOptions")
      .def(py::init())
      .def_readwrite("clusters", &ClusterOptions::clusters)
      .def_readwrite("landmarks", &ClusterOptions::landmarks)
      .def_readwrite("neighbors", &ClusterOptions::neighbors)
      .def_readwrite("sigma", &ClusterOptions::sigma)
      .def_readwrite("gamma", &ClusterOptions::gamma)
      .def_readwrite("regularization", &ClusterOptions::regularization)
      .def_readwrite("seed", &ClusterOptions::seed)
      .def_readwrite("threads", &ClusterOptions::threads)
      .def_property("affinity", nullptr, choice_setter(&ClusterOptions::affinity, parse_affinity))
      .def_property("objective", nullptr,
                    choice_setter(&ClusterOptions::objective, parse_objective));
  module.def("cluster", &fit_points);
  module.def("cluster_dense", &cut_dense_graph);
  module.def("cluster_sparse", [](const Packed<double>& weights, const py::array& starts,
                                  const py::array& columns, const ClusterOptions& options) {
    // 32-bit indices are read in place, and those of any other type as 64-bit ones.
    return Packed<std::int32_t>::check_(starts) && Packed<std::int32_t>::check_(columns)
               ? cut_sparse_graph<std::int32_t>(weights, starts, columns, options)
               : cut_sparse_graph<std::int64_t>(weights, starts, columns, options);
  });
}

}  // namespace spectralcut::bindings
