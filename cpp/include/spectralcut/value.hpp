#pragma once

#include <cstdint>
#include <type_traits>
#include <variant>

namespace spectralcut {

/// A number in an image's units. A double alone would round 64-bit integer pixels.
class Value {
 public:
  template <class T, class = std::enable_if_t<std::is_arithmetic_v<T>>>
  Value(T number) : number_(static_cast<Widest<T>>(number)) {}

  /// Calls `function` with the number as an int64_t, a uint64_t or a double.
  template <class Function>
  auto visit(Function&& function) const {
    return std::visit(function, number_);
  }

  /// The number after a static_cast.
  template <class T>
  T as() const {
    return visit([](auto number) { return static_cast<T>(number); });
  }

  /// Comparisons are exact, across integers and floats too.
  friend bool operator<(const Value& a, const Value& b);
  friend bool operator==(const Value& a, const Value& b);

 private:
  template <class T>
  using Widest =
      std::conditional_t<std::is_floating_point_v<T>, double,
                         std::conditional_t<std::is_signed_v<T>, std::int64_t, std::uint64_t>>;

  std::variant<std::int64_t, std::uint64_t, double> number_;
};

}  // namespace spectralcut
