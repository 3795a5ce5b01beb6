#pragma once

#include <string_view>

namespace spectralcut {

/// The objective of a graph cut: the normalized cut, or the discriminant cut of Zou et al.
enum class Objective { ncut, dcut };

Objective parse_objective(std::string_view name);

}  // namespace spectralcut
