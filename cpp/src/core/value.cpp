#include "spectralcut/value.hpp"

#include <limits>

namespace spectralcut {
namespace {

template <class A, class B>
bool is_less(A a, B b) {
  if constexpr (std::is_same_v<A, B>) {
    return a < b;
  } else if constexpr (std::is_integral_v<A> && std::is_integral_v<B>) {
    if constexpr (std::is_signed_v<A>) return a < 0 || static_cast<B>(a) < b;
    return b > 0 && a < static_cast<A>(b);
  } else {
    // Rounding is monotonic, so only values that are equal as doubles are compared as integers.
    using Integer = std::conditional_t<std::is_integral_v<A>, A, B>;
    const auto rounded = static_cast<double>(a);
    if (rounded != static_cast<double>(b)) return rounded < static_cast<double>(b);
    if (rounded == static_cast<double>(std::numeric_limits<Integer>::max())) {
      return std::is_integral_v<A>;
    }
    return static_cast<Integer>(a) < static_cast<Integer>(b);
  }
}

}  // namespace

bool operator<(const Value& a, const Value& b) {
  return std::visit([](auto x, auto y) { return is_less(x, y); }, a.number_, b.number_);
}

bool operator==(const Value& a, const Value& b) {
  return a.as<double>() == b.as<double>() && !(a < b) && !(b < a);
}

}  // namespace spectralcut
