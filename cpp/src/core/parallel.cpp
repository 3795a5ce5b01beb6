#include "core/parallel.hpp"

#include <algorithm>
#include <atomic>
#include <cstdlib>
#include <exception>
#include <utility>

#include "core/cores.hpp"
#include "core/errors.hpp"
#include "core/memory_pool.hpp"
#include "spectralcut/profile.hpp"

#ifdef _OPENMP
#include <omp.h>
#else
#include "core/thread_pool.hpp"
#endif
#ifdef SPECTRALCUT_HAS_OMP_PAUSE
#include <pthread.h>
#endif

namespace spectralcut {
namespace {

using Clock = std::chrono::steady_clock;

constexpr int kMaxThreads = 1024;
constexpr std::chrono::milliseconds kPollPeriod{50};

thread_local InterruptScope* innermost_scope = nullptr;
thread_local LoopProfile* innermost_profile = nullptr;

#ifdef SPECTRALCUT_HAS_OMP_PAUSE
// A forked child would deadlock waiting for pool threads that it does not have, so the pool is
// released before each fork. A hard pause would hang LLVM's runtime.
[[maybe_unused]] const int fork_handler =
    pthread_atfork([] { omp_pause_resource_all(omp_pause_soft); }, nullptr, nullptr);
#endif

#ifdef _OPENMP
/// GCC's runtime ends the threads that a smaller team does not use, and starts new ones for the
/// next larger team. A team therefore keeps its size for a while, and its surplus threads idle.
void run_workers(int workers, FunctionRef<void(int)> work) {
  thread_local int team_size = 0;
  thread_local Clock::time_point expiry;
  if (const auto now = Clock::now(); workers >= team_size || now > expiry) {
    team_size = workers;
    expiry = now + std::chrono::milliseconds(50);
  }
#pragma omp parallel num_threads(team_size)
  if (const int worker = omp_get_thread_num(); worker < workers) work(worker);
}

int count_allowed_threads() {
  return omp_in_parallel() ? 1 : std::min(omp_get_max_threads(), omp_get_num_procs());
}
#else
void run_workers(int workers, FunctionRef<void(int)> work) { thread_pool::run(workers, work); }

int count_allowed_threads() {
  static const int setting =
      parse_thread_count(std::getenv("OMP_NUM_THREADS")).value_or(kMaxThreads);
  return thread_pool::is_working() ? 1 : std::min(setting, count_usable_cores());
}
#endif

/// An OpenMP loop ends only when every thread has reached the barrier. On a busy machine a thread
/// may wait milliseconds for a core, which makes a short loop 100 times slower than serial code.
/// After such a stall, short loops run serially for a time that backs off exponentially.
class StallGuard {
 public:
  /// Returns the time until which a loop that starts at `now` should run serially.
  Clock::time_point get_serial_deadline(Clock::time_point now) const {
    return std::min(serial_until_, now + stall_);
  }

  /// `overhead` is the loop's wall time minus the total time of its tasks.
  void record(Clock::duration overhead, Clock::time_point now) {
    if (overhead < kMinStall) {
      backoff_factor_ = std::max(backoff_factor_ - 1, kMinBackoff);
      return;
    }
    stall_ = std::min<Clock::duration>(overhead, kMaxStall);
    serial_until_ = now + backoff_factor_ * stall_;
    backoff_factor_ = std::min(2 * backoff_factor_, kMaxBackoff);
  }

 private:
  static constexpr std::chrono::microseconds kMinStall{500};  // waking a thread takes a tenth of it
  static constexpr std::chrono::milliseconds kMaxStall{10};
  static constexpr int kMinBackoff = 2;
  static constexpr int kMaxBackoff = 16;

  Clock::time_point serial_until_;
  Clock::duration stall_{};
  int backoff_factor_ = kMinBackoff;
};

void run_on_pool(Index task_count, int workers, FunctionRef<void(Index, int)> body) {
  thread_local StallGuard guard;
  Index completed = 0;
  auto start = Clock::now();
  for (const auto deadline = guard.get_serial_deadline(start); start < deadline;
       start = Clock::now()) {
    body(completed, 0);
    if (++completed == task_count) return;
  }

  std::atomic<Index> next{completed};
  std::atomic<Clock::rep> busy_ticks{0};
  std::atomic<bool> failed{false};
  std::exception_ptr error;
  MemoryPool* const memory_pool = get_active_pool();
  run_workers(workers, [&](int worker) {
    const WorkspaceScope scope(memory_pool);
    const auto worker_start = Clock::now();
    try {
      for (Index task = next++; task < task_count && !failed; task = next++) {
        body(task, worker);
        poll_interrupt();
      }
    } catch (...) {
      if (!failed.exchange(true)) error = std::current_exception();
    }
    busy_ticks += (Clock::now() - worker_start).count();
  });
  if (error) std::rethrow_exception(error);
  const auto end = Clock::now();
  guard.record(end - start - Clock::duration(busy_ticks), end);
}

void run_profiled(Index task_count, LoopProfile& profile, FunctionRef<void(Index, int)> body) {
  const std::size_t loop_count = profile.task_seconds.size();
  std::vector<double> seconds(task_count);
  for (Index task = 0; task < task_count; ++task) {
    const auto start = Clock::now();
    body(task, 0);
    seconds[task] = std::chrono::duration<double>(Clock::now() - start).count();
  }
  profile.task_seconds.resize(loop_count);  // A loop within a task gets no threads of its own.
  profile.task_seconds.push_back(std::move(seconds));
}

}  // namespace

int default_threads() {
  static const int quota = read_cpu_quota("/").value_or(kMaxThreads);
  return std::min(count_allowed_threads(), quota);
}

int count_workers(int threads, Index task_count) {
  require_between("threads", threads, 0, kMaxThreads);
  if (task_count <= 1) return 1;
  return static_cast<int>(std::min<Index>(threads ? threads : default_threads(), task_count));
}

void parallel_for(Index task_count, int threads, FunctionRef<void(Index, int)> body) {
  const int workers = count_workers(threads, task_count);
  if (workers > 1 && innermost_profile) return run_profiled(task_count, *innermost_profile, body);
  if (workers > 1) return run_on_pool(task_count, workers, body);
  for (Index task = 0; task < task_count; ++task) {
    if (task) poll_interrupt();
    body(task, 0);
  }
}

void parallel_chunks(Index item_count, Index chunk_size, int threads,
                     FunctionRef<void(Index, Index, int)> body) {
  parallel_for(divide_up(item_count, chunk_size), threads, [&](Index task, int worker) {
    body(task * chunk_size, std::min(chunk_size, item_count - task * chunk_size), worker);
  });
}

LoopProfile::LoopProfile() : outer_(std::exchange(innermost_profile, this)) {}

LoopProfile::~LoopProfile() { innermost_profile = outer_; }

InterruptScope::InterruptScope(std::function<void()> check)
    : check_(std::move(check)),
      outer_(innermost_scope),
      due_(std::chrono::steady_clock::now() + kPollPeriod) {
  innermost_scope = this;
}

InterruptScope::~InterruptScope() { innermost_scope = outer_; }

void InterruptScope::poll() {
  InterruptScope* scope = innermost_scope;
  if (!scope) return;
  const auto now = std::chrono::steady_clock::now();
  if (now < scope->due_) return;
  scope->due_ = now + kPollPeriod;
  scope->check_();
}

}  // namespace spectralcut
