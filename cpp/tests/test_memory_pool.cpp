#include <algorithm>
#include <cstdint>
#include <set>
#include <spectralcut/profile.hpp>

#include "check.hpp"
#include "core/memory_pool.hpp"
#include "core/parallel.hpp"

using namespace spectralcut;

TEST(blocks_of_any_size_are_aligned_and_recycled) {
  Workspace workspace;
  const WorkspaceScope scope(workspace);
  for (std::size_t size = 1; size < 9'000'000; size += 1 + size / 7) {
    std::uintptr_t address = 0;
    {
      const Vector<char> released(size);
      address = reinterpret_cast<std::uintptr_t>(released.data());
    }
    CHECK(address % 64 == 0);
    const Vector<char> recycled(size, 1);
    CHECK(reinterpret_cast<std::uintptr_t>(recycled.data()) == address);
    CHECK(Vector<char>(size).data() != recycled.data());
  }
}

TEST(a_block_may_outlive_its_workspace) {
  Vector<int> values;
  {
    Workspace workspace;
    const WorkspaceScope scope(workspace);
    values.assign(1000, 7);
  }
  CHECK(get_active_pool() == nullptr && std::count(values.begin(), values.end(), 7) == 1000);
}

TEST(a_pool_keeps_no_more_than_its_limit) {
  constexpr int kSizeClassOf1024 = 32;
  MemoryPool pool(4096);
  {
    const WorkspaceScope scope(&pool);
    const std::vector<Vector<char>> blocks(23, Vector<char>(1024));
  }
  std::set<void*> kept;
  while (void* block = pool.pop(kSizeClassOf1024)) kept.insert(block);
  CHECK(!kept.empty() && kept.size() <= 4);
  for (void* block : kept) release_block(block, 1024);
}

TEST(workers_use_the_pool_of_the_caller) {
  Workspace workspace;
  const WorkspaceScope scope(workspace);
  std::vector<MemoryPool*> pools(1000);
  parallel_for(1000, 4, [&](Index task, int) { pools[task] = get_active_pool(); });
  CHECK(std::count(pools.begin(), pools.end(), &workspace.pool()) == 1000);
}

TEST(a_profile_lists_the_tasks_of_outermost_parallel_loops) {
  LoopProfile profile;
  int run_count = 0;
  const auto run_task = [&](Index, int) { ++run_count; };
  parallel_for(5, 1, run_task);
  parallel_for(3, 8, [&](Index, int) { parallel_for(4, 8, run_task); });
  parallel_for(1, 8, [&](Index, int) { parallel_for(6, 8, run_task); });
  CHECK(run_count == 23 && profile.task_seconds.size() == 2);
  CHECK(profile.task_seconds[0].size() == 3 && profile.task_seconds[1].size() == 6);
}
