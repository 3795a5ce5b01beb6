#include "spectralcut/objective.hpp"

#include "core/errors.hpp"

namespace spectralcut {

Objective parse_objective(std::string_view name) {
  return parse_name<Objective>("objective", name, std::array<std::string_view, 2>{"ncut", "dcut"});
}

}  // namespace spectralcut
