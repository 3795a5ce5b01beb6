#pragma once

#include <cstdint>
#include <stdexcept>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "spectralcut/image_view.hpp"

namespace spectralcut {

/// Named columns of one length.
struct Table {
  /// Bytes are flags, 0 or 1. Only labels of 2^63 and more make a column of unsigned integers.
  using Values = std::variant<std::vector<double>, std::vector<std::int64_t>,
                              std::vector<std::uint64_t>, std::vector<std::uint8_t>>;
  struct Column {
    std::string name;
    Values values;
  };

  std::vector<Column> columns;

  Index rows() const {
    const auto length = [](const auto& values) { return static_cast<Index>(values.size()); };
    return columns.empty() ? 0 : std::visit(length, columns.front().values);
  }

  /// Throws if there is no column of this name and type.
  template <class T = double>
  const std::vector<T>& column(std::string_view name) const {
    for (const Column& candidate : columns) {
      const auto* values = std::get_if<std::vector<T>>(&candidate.values);
      if (values && candidate.name == name) return *values;
    }
    throw std::invalid_argument("the table has no column '" + std::string(name) + "' of this type");
  }
};

}  // namespace spectralcut
