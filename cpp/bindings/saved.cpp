#include "spectralcut/saved.hpp"

#include "common.hpp"

namespace spectralcut::bindings {

void bind_saved(py::module_& module) {
  module.def("load", [](const std::filesystem::path& path) { return load(path).fit; });
  // NOLINTNEXTLINE(performance-unnecessary-value-param): pybind11 fixes the signature
  py::register_local_exception_translator([](std::exception_ptr thrown) {
    try {
      if (thrown) std::rethrow_exception(thrown);
    } catch (const std::filesystem::filesystem_error& error) {
      const std::error_condition cause = error.code().default_error_condition();
      const std::string message =
          cause == std::errc::file_exists ? "File exists and is not a saved fit" : cause.message();
      py::set_error(PyExc_OSError,
                    py::make_tuple(cause.value(), message, py::str(py::cast(error.path1()))));
    }
  });
}

}  // namespace spectralcut::bindings
