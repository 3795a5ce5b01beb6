#include "core/memory_pool.hpp"

#include <algorithm>
#include <cstdint>
#include <limits>
#include <new>
#include <utility>

#include "core/compiler.hpp"

#ifdef __linux__
#include <sys/mman.h>
#endif

namespace spectralcut {
namespace {

constexpr std::size_t kCacheLine = 64;

// Blocks of up to 16 KiB are allocated so often that workers would queue for the pool's mutex. Each
// thread keeps a few of them until its scope ends.
constexpr int kLocalClassCount = 49;
constexpr int kMaxLocalBlocks = 32;

struct LocalList {
  void* first;
  int count;
};

thread_local struct {
  MemoryPool* pool;
  std::array<LocalList, kLocalClassCount> lists;
} active{};

// There are four size classes between powers of two. The pages of a block beyond the requested
// size are never touched, so they take no memory.
std::size_t get_class_bytes(int size_class) {
  return static_cast<std::size_t>(4 + size_class % 4) << (size_class / 4);
}

/// Returns the smallest class that holds `bytes`. Small blocks use only powers of two, because
/// their sizes vary with the content of each frame.
int find_size_class(std::size_t bytes) {
  const std::size_t last = std::max(bytes, kCacheLine) - 1;
  const int shift = find_highest_bit(last) - 2;
  const int size_class = 4 * shift + static_cast<int>(last >> shift) - 3;
  return size_class < kLocalClassCount ? (size_class + 3) / 4 * 4 : size_class;
}

void*& get_next_block(void* block) { return *static_cast<void**>(block); }

void free_block(void* block) { ::operator delete(block, std::align_val_t{kCacheLine}); }

/// Activates `pool` and returns the previous one, which gets this thread's local blocks.
MemoryPool* exchange_pool(MemoryPool* pool) {
  if (pool == active.pool) return pool;
  for (int size_class = 0; size_class < kLocalClassCount; ++size_class) {
    for (LocalList& list = active.lists[size_class]; list.count > 0; --list.count)
      active.pool->push(std::exchange(list.first, get_next_block(list.first)), size_class);
  }
  return std::exchange(active.pool, pool);
}

/// Most Linux systems use huge pages only on request. They need 512 times fewer page faults.
void request_huge_pages([[maybe_unused]] void* block, [[maybe_unused]] std::size_t bytes) {
#ifdef MADV_HUGEPAGE
  constexpr std::size_t kHugePage = 2 << 20;
  if (bytes < 2 * kHugePage) return;
  const std::size_t offset = kHugePage - reinterpret_cast<std::uintptr_t>(block) % kHugePage;
  madvise(static_cast<char*>(block) + offset, bytes - offset, MADV_HUGEPAGE);
#endif
}

}  // namespace

void* MemoryPool::pop(int size_class) {
  const std::scoped_lock lock(mutex_);
  void*& first = first_blocks_[size_class];
  if (!first) return nullptr;
  unused_bytes_ -= get_class_bytes(size_class);
  return std::exchange(first, get_next_block(first));
}

void MemoryPool::push(void* block, int size_class) {
  const std::size_t bytes = get_class_bytes(size_class);
  if (bytes > max_bytes_) return free_block(block);
  const std::scoped_lock lock(mutex_);
  // Refusing the new block instead would keep those of an earlier image size forever.
  if (unused_bytes_ > max_bytes_ - bytes) clear();
  get_next_block(block) = std::exchange(first_blocks_[size_class], block);
  unused_bytes_ += bytes;
}

void MemoryPool::clear() {
  for (void*& first : first_blocks_) {
    while (first) free_block(std::exchange(first, get_next_block(first)));
  }
  unused_bytes_ = 0;
}

MemoryPool* get_active_pool() { return active.pool; }

void* allocate_block(std::size_t bytes) {
  if (bytes > std::numeric_limits<std::size_t>::max() / 2) throw std::bad_alloc();
  const int size_class = find_size_class(bytes);
  if (size_class < kLocalClassCount && active.lists[size_class].count > 0) {
    LocalList& list = active.lists[size_class];
    --list.count;
    return std::exchange(list.first, get_next_block(list.first));
  }
  if (void* block = active.pool ? active.pool->pop(size_class) : nullptr) return block;
  void* block = ::operator new(get_class_bytes(size_class), std::align_val_t{kCacheLine});
  request_huge_pages(block, bytes);
  return block;
}

void release_block(void* block, std::size_t bytes) noexcept {
  if (!active.pool) return free_block(block);
  const int size_class = find_size_class(bytes);
  if (size_class >= kLocalClassCount || active.lists[size_class].count == kMaxLocalBlocks)
    return active.pool->push(block, size_class);
  LocalList& list = active.lists[size_class];
  get_next_block(block) = std::exchange(list.first, block);
  ++list.count;
}

WorkspaceScope::WorkspaceScope(MemoryPool* pool) : outer_pool_(exchange_pool(pool)) {}

WorkspaceScope::~WorkspaceScope() { exchange_pool(outer_pool_); }

}  // namespace spectralcut
