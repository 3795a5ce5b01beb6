// The pool is in every build, so it is tested even where the library's loops use OpenMP.
#include <algorithm>
#include <atomic>
#include <chrono>
#include <thread>
#include <vector>

#include "check.hpp"
#include "core/cores.hpp"
#include "core/thread_pool.hpp"

#ifndef _WIN32
#include <sys/wait.h>
#include <unistd.h>
#endif

using namespace spectralcut;

namespace {

/// True if all `workers` run concurrently, each with a distinct index.
bool run_concurrently(int workers) {
  std::vector<std::atomic<int>> runs(workers);
  std::atomic<int> arrived{0};
  const auto deadline = std::chrono::steady_clock::now() + std::chrono::seconds(30);
  thread_pool::run(workers, [&](int worker) {
    ++arrived;
    while (arrived < workers && std::chrono::steady_clock::now() < deadline)
      std::this_thread::yield();
    ++runs.at(worker);
  });
  return std::all_of(runs.begin(), runs.end(), [](const auto& count) { return count == 1; });
}

/// Workers write without locks, and all writes must be visible to the caller on return.
bool has_correct_sum(int workers, int tasks) {
  std::vector<int> sums(workers);
  std::atomic<int> next{0};
  thread_pool::run(workers, [&](int worker) {
    for (int task = next++; task < tasks; task = next++) sums.at(worker) += task;
  });
  int total = 0;
  for (const int sum : sums) total += sum;
  return total == tasks * (tasks - 1) / 2;
}

}  // namespace

TEST(new_spinning_and_blocked_workers_all_start) {
  for (const int workers : {2, 5, 3, 5}) CHECK(run_concurrently(workers));
  std::this_thread::sleep_for(std::chrono::milliseconds(20));
  CHECK(run_concurrently(5));
}

TEST(the_caller_waits_for_a_slow_worker) {
  std::atomic<bool> started{false};
  bool finished = false;
  thread_pool::run(2, [&](int worker) {
    while (worker == 0 && !started) std::this_thread::yield();
    if (worker == 0) return;
    started = true;
    std::this_thread::sleep_for(std::chrono::milliseconds(20));
    finished = true;
  });
  CHECK(finished);
}

TEST(many_threads_may_call_at_once) {
  std::atomic<int> failures{0};
  std::vector<std::thread> callers(6);
  for (std::thread& caller : callers) {
    caller = std::thread([&] {
      for (int trial = 0; trial < 500; ++trial)
        failures += !has_correct_sum(2 + trial % 4, 7 * trial);
      failures += !run_concurrently(3);
    });
  }
  for (std::thread& caller : callers) caller.join();
  CHECK(failures == 0);
}

TEST(a_nested_call_stays_on_its_thread) {
  std::atomic<int> failures{0};
  thread_pool::run(3, [&](int) {
    const auto outer = std::this_thread::get_id();
    thread_pool::run(4, [&](int worker) {
      std::this_thread::sleep_for(std::chrono::milliseconds(2));
      failures += worker != 0 || std::this_thread::get_id() != outer;
    });
    failures += !thread_pool::is_working();
  });
  CHECK(failures == 0 && !thread_pool::is_working());
}

#ifndef _WIN32
TEST(a_forked_child_and_its_parent_both_get_workers) {
  CHECK(run_concurrently(3));
  const pid_t child = fork();
  if (child == 0) _exit(run_concurrently(3) ? 0 : 1);
  int status = -1;
  CHECK(waitpid(child, &status, 0) == child && status == 0);
  CHECK(run_concurrently(3));
}
#endif

TEST(the_thread_setting_is_read_as_openmp_reads_it) {
  CHECK(parse_thread_count("3") == 3 && parse_thread_count(" 12,2") == 12);
  for (const char* text : {"", "0", "-2", "many", "99999999999"}) CHECK(!parse_thread_count(text));
  CHECK(!parse_thread_count(nullptr));
  CHECK(count_usable_cores() >= 1);
}
