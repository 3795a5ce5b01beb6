#pragma once

#include <string>
#include <variant>

#include "common.hpp"
#include "spectralcut/flatten.hpp"

namespace spectralcut::bindings {

/// Python's `flatten`: False, True or the name of a polarity.
using FlattenArgument = std::variant<bool, std::string>;

std::optional<FlattenOptions> to_flatten_options(const FlattenArgument& flatten);

/// In Python a Flattening is None, or the names of its polarity and its type.
py::object from_flattening(const std::optional<Flattening>& flattening);
std::optional<Flattening> to_flattening(const py::handle& names);

}  // namespace spectralcut::bindings
