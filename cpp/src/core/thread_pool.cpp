#include "core/thread_pool.hpp"

#include <array>
#include <atomic>
#include <chrono>
#include <condition_variable>
#include <memory>
#include <mutex>
#include <system_error>
#include <thread>
#include <vector>

#include "core/compiler.hpp"

#ifdef _WIN32
#include <windows.h>
#else
#include <pthread.h>
#endif

namespace spectralcut::thread_pool {
namespace {

thread_local bool is_inside_work = false;

/// Lets threads wait for a condition on atomics. They spin before they sleep, because parallel
/// loops follow each other closely, and waking a thread takes as long as a short loop.
class Signal {
 public:
  template <class Condition>
  void wait(Condition is_met, void (*pause)()) {
    const auto deadline = std::chrono::steady_clock::now() + kSpinDuration;
    while (!is_met()) {
      if (std::chrono::steady_clock::now() > deadline) {
        std::unique_lock lock(mutex_);
        ++blocked_count_;
        changed_.wait(lock, is_met);
        --blocked_count_;
        return;
      }
      pause();
    }
  }

  /// Wakes up to `threads` waiters. Call it after the condition has changed.
  void wake(int threads) {
    if (blocked_count_ == 0) return;
    // After this lock, any thread that saw the old state is blocked in `wait` and can be notified.
    mutex_.lock();
    mutex_.unlock();
    while (threads-- > 0) changed_.notify_one();
  }

 private:
  static constexpr std::chrono::microseconds kSpinDuration{500};

  std::mutex mutex_;
  std::condition_variable changed_;
  std::atomic<int> blocked_count_{0};
};

/// Worker threads that serve one caller at a time.
class Team {
 public:
  ~Team() {
    unclaimed_ = kShutdown;
    work_available_.wake(size());
    for (std::thread& thread : threads_) thread.join();
  }

  void run(int worker_count, FunctionRef<void(int)> work) {
    grow_to(worker_count);
    work_ = &work;
    finished_count_ = 0;
    unclaimed_ = worker_count;
    work_available_.wake(worker_count);
    is_inside_work = true;
    work(0);
    is_inside_work = false;
    const int started = worker_count - unclaimed_.exchange(0);
    work_finished_.wait([&] { return finished_count_ == started; }, relax_cpu);
  }

 private:
  static constexpr int kShutdown = -1;

  int size() const { return static_cast<int>(threads_.size()); }

  void grow_to(int worker_count) {
    try {
      while (size() < worker_count) threads_.emplace_back([this] { run_worker_loop(); });
    } catch (const std::system_error&) {  // NOLINT(bugprone-empty-catch): fewer do the same work
    }
  }

  void run_worker_loop() {
    is_inside_work = true;
    for (;;) {
      // Unlike the caller, an idle worker yields its core to other threads.
      work_available_.wait([&] { return unclaimed_ != 0; }, [] { std::this_thread::yield(); });
      int worker = unclaimed_;
      if (worker == kShutdown) return;
      if (worker == 0 || !unclaimed_.compare_exchange_strong(worker, worker - 1)) continue;
      (*work_)(worker);
      ++finished_count_;
      work_finished_.wake(1);
    }
  }

  std::vector<std::thread> threads_;
  const FunctionRef<void(int)>* work_ = nullptr;
  std::atomic<int> unclaimed_{0};  // worker indices 1 to this value are not yet claimed
  std::atomic<int> finished_count_{0};
  Signal work_available_;
  Signal work_finished_;
};

// Idle teams. With no lock and no destructor, this array stays usable in a forked child and on
// threads that outlive `main`.
std::array<std::atomic<Team*>, 64> idle_teams{};

#ifdef _WIN32
/// A DLL cannot join threads while it is being unloaded, so it stays until the process ends.
struct ProcessHooks {
  ProcessHooks() {
    HMODULE module = nullptr;
    GetModuleHandleExW(GET_MODULE_HANDLE_EX_FLAG_FROM_ADDRESS | GET_MODULE_HANDLE_EX_FLAG_PIN,
                       reinterpret_cast<LPCWSTR>(&idle_teams), &module);
  }
};
#else
/// Joins idle threads before a fork, at exit and when the library is unloaded.
struct ProcessHooks {
  ProcessHooks() noexcept { pthread_atfork(destroy_idle_teams, nullptr, leak_idle_teams); }
  ~ProcessHooks() { destroy_idle_teams(); }

  static void destroy_idle_teams() {
    for (auto& slot : idle_teams) delete slot.exchange(nullptr);
  }

  /// A team that became idle during the fork has no threads in the child.
  static void leak_idle_teams() {
    for (auto& slot : idle_teams) slot = nullptr;
  }
};
#endif

const ProcessHooks hooks;

std::unique_ptr<Team> acquire_team() {
  for (auto& slot : idle_teams) {
    if (Team* team = slot.exchange(nullptr)) return std::unique_ptr<Team>(team);
  }
  return std::make_unique<Team>();
}

void release_team(std::unique_ptr<Team> team) {
  // Each exchange stores a team in the slot. A team is destroyed only if all slots are occupied.
  for (auto& slot : idle_teams) {
    team.reset(slot.exchange(team.release()));
    if (!team) return;
  }
}

}  // namespace

void run(int workers, FunctionRef<void(int)> work) {
  if (is_inside_work) return work(0);
  std::unique_ptr<Team> team = acquire_team();
  team->run(workers - 1, work);
  release_team(std::move(team));
}

bool is_working() { return is_inside_work; }

}  // namespace spectralcut::thread_pool
