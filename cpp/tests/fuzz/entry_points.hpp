#pragma once

#include "inputs.hpp"

namespace spectralcut::fuzz {

/// Calls public functions with arbitrary inputs. Returns false if they refuse them with
/// std::invalid_argument. Any other exception is a fault, as is a result that violates an
/// invariant.
bool call_entry_point(FuzzInput input);

}  // namespace spectralcut::fuzz
