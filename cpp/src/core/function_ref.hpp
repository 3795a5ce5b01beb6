#pragma once

#include <type_traits>
#include <utility>

namespace spectralcut {

template <class Signature>
class FunctionRef;

/// A callable parameter that, unlike std::function, never allocates. It must not be stored.
template <class Result, class... Args>
class FunctionRef<Result(Args...)> {
 public:
  template <class Function, class = std::enable_if_t<std::is_invocable_v<const Function&, Args...>>>
  FunctionRef(const Function& function)
      : function_(&function), call_([](const void* target, Args... args) -> Result {
          return (*static_cast<const Function*>(target))(std::forward<Args>(args)...);
        }) {}

  Result operator()(Args... args) const { return call_(function_, std::forward<Args>(args)...); }

 private:
  const void* function_;
  Result (*call_)(const void*, Args...);
};

}  // namespace spectralcut
