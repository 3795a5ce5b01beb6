#pragma once

#include "core/function_ref.hpp"
#include "spectralcut/index.hpp"
#include "spectralcut/runtime.hpp"

namespace spectralcut {

/// Returns the number of workers for `task_count` tasks. `threads` = 0 selects the default.
int count_workers(int threads, Index task_count);

/// Runs `body(task, worker)` for each task in [0, task_count), with `worker` below
/// `count_workers(threads, task_count)`. The assignment of tasks to workers varies, so results must
/// not depend on it. The first exception cancels the remaining tasks and propagates to the caller.
/// With one worker, no thread is started.
void parallel_for(Index task_count, int threads, FunctionRef<void(Index, int)> body);

/// Runs `body(first, count, worker)` on each chunk of [0, item_count), as `parallel_for` does.
void parallel_chunks(Index item_count, Index chunk_size, int threads,
                     FunctionRef<void(Index, Index, int)> body);

/// Lets Ctrl-C stop a long serial loop. The parallel loops call it between tasks.
inline void poll_interrupt() { InterruptScope::poll(); }

inline Index divide_up(Index item_count, Index chunk_size) {
  return (item_count + chunk_size - 1) / chunk_size;
}

}  // namespace spectralcut
