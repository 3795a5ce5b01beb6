#pragma once

#include <array>
#include <cstddef>
#include <sstream>
#include <stdexcept>
#include <string_view>

#include "spectralcut/errors.hpp"
#include "spectralcut/value.hpp"

namespace spectralcut {

inline std::ostream& operator<<(std::ostream& stream, const Value& value) {
  value.visit([&](auto number) { stream << number; });
  return stream;
}

/// Throws an `Error` whose message is the concatenation of `parts`.
template <class Error = std::invalid_argument, class... Parts>
[[noreturn]] void fail(const Parts&... parts) {
  std::ostringstream message;
  (message << ... << parts);
  throw Error(message.str());
}

template <class T>
void require_between(const char* argument, T value, T minimum, T maximum) {
  if (!(value >= minimum && value <= maximum)) {
    fail(argument, " must be between ", minimum, " and ", maximum, ", got ", value);
  }
}

/// Returns the enumerator whose value is the index of `name` in `names`.
template <class Enum, std::size_t N>
Enum parse_name(const char* argument, std::string_view name,
                const std::array<std::string_view, N>& names) {
  for (std::size_t i = 0; i < N; ++i) {
    if (names[i] == name) return static_cast<Enum>(i);
  }
  std::ostringstream choices;
  for (std::size_t i = 0; i < N; ++i) choices << (i ? ", " : "") << names[i];
  fail(argument, " must be one of ", choices.str(), "; got '", name, "'");
}

}  // namespace spectralcut
