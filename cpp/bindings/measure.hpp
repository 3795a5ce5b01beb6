#pragma once

#include "common.hpp"
#include "spectralcut/slabs.hpp"
#include "spectralcut/table.hpp"

namespace spectralcut::bindings {

/// Returns a dictionary of arrays, which take over the memory of `table`.
py::dict to_dict(Table&& table);

/// `source` is a shape and a function that returns the View of the slab at an index. It must
/// outlive the result, which may be read without the GIL but must be destroyed with it.
Slabs to_slabs(const py::tuple& source);

}  // namespace spectralcut::bindings
