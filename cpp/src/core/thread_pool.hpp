// A pool of standard threads, which core/parallel uses in builds without OpenMP.
#pragma once

#include "core/function_ref.hpp"

namespace spectralcut::thread_pool {

/// Runs `work(0)` on this thread, and lets pool threads start `work(1)` to `work(workers - 1)`
/// until it returns. It waits only for the calls that have started by then, so a thread that gets
/// no core causes no delay. `work` must not throw. A nested call runs only `work(0)`.
void run(int workers, FunctionRef<void(int)> work);

/// True if this thread is inside `work`.
bool is_working();

}  // namespace spectralcut::thread_pool
