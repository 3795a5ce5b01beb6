// The limits on the number of threads.
#pragma once

#include <optional>
#include <string>

namespace spectralcut {

/// Returns the number of cores in the current affinity mask of this process.
int count_usable_cores();

/// Parses the first number in `text`, a value of OMP_NUM_THREADS (which Dask and joblib set).
std::optional<int> parse_thread_count(const char* text);

/// Returns the CPU limit, if any, that Linux control groups set for this process, rounded up to
/// whole cores. OpenMP ignores that limit. `root` is the parent of proc/ and sys/.
std::optional<int> read_cpu_quota(const std::string& root);

}  // namespace spectralcut
