#pragma once

#include <chrono>
#include <functional>
#include <string_view>
#include <vector>

namespace spectralcut {

/// The thread count that `threads = 0` selects: the minimum of OMP_NUM_THREADS, the cores that the
/// process may use, and a container's CPU quota.
int default_threads();

/// The instruction sets that this build can run on this CPU, from "baseline" up to "avx2" and
/// "avx512".
std::vector<std::string_view> cpu_levels();
/// The active level: the highest, unless `set_cpu_level` or SPECTRALCUT_CPU names a lower one.
std::string_view cpu_level();
void set_cpu_level(std::string_view name);

/// While a scope exists, long calls from its thread run `check` about 20 times a second. `check`
/// cancels the call by throwing, and the exception propagates to the caller. It may be a function
/// or carry state, such as a flag that another thread sets.
class InterruptScope {
 public:
  explicit InterruptScope(std::function<void()> check);
  ~InterruptScope();
  InterruptScope(const InterruptScope&) = delete;
  InterruptScope& operator=(const InterruptScope&) = delete;

  /// Runs the check of this thread's innermost scope, if there is one and it is due.
  static void poll();

 private:
  std::function<void()> check_;
  InterruptScope* outer_;
  std::chrono::steady_clock::time_point due_;
};

}  // namespace spectralcut
