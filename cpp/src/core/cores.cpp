#include "core/cores.hpp"

#include <algorithm>
#include <cmath>
#include <fstream>
#include <sstream>
#include <thread>

#include "core/compiler.hpp"

#if defined(_WIN32)
#include <windows.h>
#elif defined(__linux__)
#include <sched.h>
#endif

namespace spectralcut {
namespace {

/// An unlimited group has the quota "max" in cgroup version 2 and -1 in version 1.
std::optional<int> read_group_quota(const std::string& directory) {
  double quota = 0;
  double period = 0;
  if (!(std::ifstream(directory + "/cpu.max") >> quota >> period)) {
    std::ifstream(directory + "/cpu.cfs_quota_us") >> quota;
    std::ifstream(directory + "/cpu.cfs_period_us") >> period;
  }
  if (quota <= 0 || period <= 0) return std::nullopt;
  return static_cast<int>(std::ceil(quota / period));
}

}  // namespace

std::optional<int> read_cpu_quota(const std::string& root) {
  std::optional<int> min_quota;
  std::ifstream groups(root + "/proc/self/cgroup");
  std::string id;
  std::string controllers;
  std::string path;
  while (std::getline(groups, id, ':') && std::getline(groups, controllers, ':') &&
         std::getline(groups, path)) {
    const bool unified = controllers.empty();
    if (!unified && ("," + controllers + ",").find(",cpu,") == std::string::npos) continue;
    const std::string mount = root + (unified ? "/sys/fs/cgroup" : "/sys/fs/cgroup/cpu");
    // The limit of every ancestor applies too, and a container's own group is the mount point.
    for (path += '/'; path.find('/') != std::string::npos;) {
      path.erase(path.rfind('/'));
      if (const auto cores = read_group_quota(mount + path)) {
        min_quota = std::min(*cores, min_quota.value_or(*cores));
      }
    }
  }
  return min_quota;
}

int count_usable_cores() {
#if defined(_WIN32)
  // The masks cover one group of 64 cores, so they are used only if they exclude some cores.
  DWORD_PTR process_mask = 0;
  DWORD_PTR system_mask = 0;
  if (GetProcessAffinityMask(GetCurrentProcess(), &process_mask, &system_mask) &&
      process_mask != system_mask)
    return count_bits(process_mask);
#elif defined(__linux__)
  cpu_set_t process_mask;
  if (sched_getaffinity(0, sizeof process_mask, &process_mask) == 0)
    return CPU_COUNT(&process_mask);
#endif
  static const int cores = std::max(static_cast<int>(std::thread::hardware_concurrency()), 1);
  return cores;
}

std::optional<int> parse_thread_count(const char* text) {
  int threads = 0;
  if (text && std::istringstream(text) >> threads && threads > 0) return threads;
  return std::nullopt;
}

}  // namespace spectralcut
