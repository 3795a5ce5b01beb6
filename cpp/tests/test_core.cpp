#include <algorithm>
#include <atomic>
#include <filesystem>
#include <fstream>
#include <new>
#include <random>
#include <thread>
#include <vector>

#include "check.hpp"
#include "core/cores.hpp"
#include "core/parallel.hpp"
#include "core/vector_math.hpp"
#include "image/pixel_reader.hpp"
#include "image/sample_types.hpp"

using namespace spectralcut;
using testing::throws;

TEST(values_compare_exactly_across_types) {
  CHECK(Value(INT64_MAX) < Value(0x1p63));
  CHECK(Value(0x1p53) < Value((std::int64_t{1} << 53) + 1));
  CHECK(Value(-1) < Value(UINT64_MAX) && !(Value(UINT64_MAX) < Value(-1)));
  CHECK(Value(3) == Value(3.0) && !(Value(NAN) == Value(0)));
  CHECK(floor_to<std::int8_t>(-2.5) == -3 && floor_to<std::uint8_t>(300) == 255);
  CHECK(!floor_to<std::uint8_t>(-0.5) && floor_to<float>(0.1) < 0.1);
}

TEST(exp_and_log_keep_their_stated_error) {
  for (int i = -4000; i <= 4000; ++i) {
    const double x = i / 100.0;
    CHECK_NEAR(fast_exp(static_cast<float>(x)) / std::exp(x), 1, 1e-5);
    CHECK_NEAR(precise_exp(7 * x) / std::exp(7 * x), 1, 1e-13);
    CHECK_NEAR(fast_log(static_cast<float>(std::exp(x))), x, 1e-6 * (1 + std::abs(x)));
    CHECK_NEAR(precise_log(std::exp(x)), std::log(std::exp(x)), 1e-15 * std::abs(x));
  }
}

TEST(every_task_runs_once) {
  std::vector<std::atomic<int>> runs(1000);
  parallel_for(1000, 4, [&](Index task, int) { ++runs[task]; });
  CHECK(std::all_of(runs.begin(), runs.end(), [](const auto& count) { return count == 1; }));
}

TEST(a_failed_allocation_in_a_worker_reaches_the_caller) {
  CHECK(throws<std::bad_alloc>("", [] {
    parallel_for(100, 4, [](Index task, int) {
      if (task % 7 == 3) throw std::bad_alloc();
    });
  }));
}

TEST(an_interrupt_stops_a_parallel_loop) {
  const InterruptScope scope([] { throw std::runtime_error("stopped"); });
  CHECK(throws<std::runtime_error>("stopped", [] {
    parallel_for(10000, 2,
                 [](Index, int) { std::this_thread::sleep_for(std::chrono::milliseconds(1)); });
  }));
}

TEST(cpu_quotas_are_read_from_both_cgroup_versions) {
  namespace fs = std::filesystem;
  const auto root = fs::temp_directory_path() / ("quota" + std::to_string(std::random_device()()));
  const auto write = [&](const char* path, const char* text) {
    fs::create_directories((root / path).parent_path());
    std::ofstream(root / path) << text;
  };
  write("proc/self/cgroup", "0::/pod/app\n");
  write("sys/fs/cgroup/pod/app/cpu.max", "max 100000\n");
  CHECK(!read_cpu_quota(root.string()));
  write("sys/fs/cgroup/pod/cpu.max", "250000 100000\n");
  CHECK(read_cpu_quota(root.string()) == 3);
  write("proc/self/cgroup", "4:cpuset:/x\n3:cpu,cpuacct:/docker/1\n");
  write("sys/fs/cgroup/cpu/cpu.cfs_quota_us", "50000\n");
  write("sys/fs/cgroup/cpu/cpu.cfs_period_us", "100000\n");
  CHECK(read_cpu_quota(root.string()) == 1);
  fs::remove_all(root);
}

TEST(the_reader_follows_strides_and_flags_invalid_pixels) {
  const float pixels[] = {0, 1, 2, NAN, 4, 5};
  const std::uint8_t mask[] = {9, 9, 9, 0, 9, 9};
  const auto transposed = ImageView(pixels, {3, 2}, {4, 12}).with_mask(mask).with_ignore(5);
  const PixelReader reader(transposed);
  float values[6];
  std::uint8_t buffer[6];
  reader.read_floats(2, 4, 0, 1, 2, values);
  CHECK(values[0] == 0 && values[1] == 6 && values[2] == 2 && values[3] == 8);
  const std::uint8_t* valid = reader.read_validity(0, 6, buffer);
  CHECK(std::vector<int>(valid, valid + 6) == std::vector<int>{1, 0, 1, 0, 1, 0});
}

TEST(bit_operations_match_a_loop_over_the_bits) {
  std::mt19937_64 random(1);
  for (int trial = 0; trial < 4096; ++trial) {
    const std::uint64_t bits = ((random() | 1ULL << 63) >> trial % 64 | 1) << trial / 64;
    std::vector<int> set;
    for (int i = 0; i < 64; ++i) {
      if (bits >> i & 1) set.push_back(i);
    }
    CHECK(count_bits(bits) == static_cast<int>(set.size()));
    CHECK(find_lowest_bit(bits) == set.front() && find_highest_bit(bits) == set.back());
  }
  CHECK(count_bits(0) == 0 && count_bits(UINT64_MAX) == 64);
  CHECK(reverse_bytes<std::uint8_t>(0xf1) == 0xf1 &&
        reverse_bytes<std::uint16_t>(0xf102) == 0x02f1);
  CHECK(reverse_bytes<std::uint32_t>(0xf1020384) == 0x840302f1);
  CHECK(reverse_bytes<std::uint64_t>(0xf102030405060788) == 0x88070605040302f1);
}

TEST(an_interrupt_can_carry_state) {
  std::atomic<int> started{0};
  const InterruptScope scope([&started] {
    if (started > 3) throw std::runtime_error("enough");
  });
  CHECK(throws<std::runtime_error>("enough", [&] {
    parallel_for(10000, 2, [&](Index, int) {
      ++started;
      std::this_thread::sleep_for(std::chrono::milliseconds(1));
    });
  }));
  CHECK(started > 3 && started < 10000);
}
