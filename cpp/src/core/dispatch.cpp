#include "core/dispatch.hpp"

#include <algorithm>
#include <atomic>
#include <cstdlib>

#include "core/errors.hpp"
#include "spectralcut/runtime.hpp"

namespace spectralcut {
namespace {

constexpr std::array<std::string_view, 3> kLevelNames{"baseline", "avx2", "avx512"};

#ifdef SPECTRALCUT_X86_KERNELS
// Bits of CPUID's leaves 1 and 7, and of XCR0.
constexpr std::uint32_t kFma = 1U << 12, kPopcnt = 1U << 23, kOsxsave = 1U << 27, kAvx = 1U << 28;
constexpr std::uint32_t kBmi = 1U << 3, kAvx2 = 1U << 5, kBmi2 = 1U << 8;
constexpr std::uint32_t kAvx512F = 1U << 16, kAvx512Dq = 1U << 17, kAvx512Bw = 1U << 30;
constexpr std::uint32_t kAvx512Vl = 1U << 31, kAvx512Popcount = 1U << 14;
constexpr std::uint32_t kYmmRegisters = 0x06, kZmmRegisters = 0xe6;

bool has_all_bits(std::uint32_t bits, std::uint32_t required) {
  return (bits & required) == required;
}

CpuLevel detect_highest_level() {
  if (cpuid(0)[0] < 7 || !has_all_bits(cpuid(1)[2], kFma | kPopcnt | kOsxsave | kAvx)) {
    return CpuLevel::baseline;
  }
  const std::uint32_t features = cpuid(7)[1];
  const std::uint32_t saved_registers = read_xcr0();
  if (!has_all_bits(features, kBmi | kAvx2 | kBmi2) ||
      !has_all_bits(saved_registers, kYmmRegisters))
    return CpuLevel::baseline;
  const bool has_avx512 = has_all_bits(features, kAvx512F | kAvx512Dq | kAvx512Bw | kAvx512Vl) &&
                          has_all_bits(saved_registers, kZmmRegisters);
  return has_avx512 ? CpuLevel::avx512 : CpuLevel::avx2;
}
#else
CpuLevel detect_highest_level() { return CpuLevel::baseline; }
#endif

CpuLevel choose_initial_level() {
  const char* max_level_name = std::getenv("SPECTRALCUT_CPU");
  if (!max_level_name || !*max_level_name) return detect_highest_level();
  return std::min(detect_highest_level(),
                  parse_name<CpuLevel>("SPECTRALCUT_CPU", max_level_name, kLevelNames));
}

std::atomic<CpuLevel>& get_level_state() {
  static std::atomic<CpuLevel> level{choose_initial_level()};
  return level;
}

}  // namespace

CpuLevel get_active_cpu_level() { return get_level_state().load(std::memory_order_relaxed); }

#ifdef SPECTRALCUT_X86_KERNELS
bool has_vector_popcount() {
  static const bool is_supported = has_all_bits(cpuid(7)[2], kAvx512Popcount);
  return is_supported && get_active_cpu_level() == CpuLevel::avx512;
}
#endif

std::vector<std::string_view> cpu_levels() {
  return {kLevelNames.begin(), kLevelNames.begin() + static_cast<int>(detect_highest_level()) + 1};
}

std::string_view cpu_level() { return kLevelNames[static_cast<int>(get_active_cpu_level())]; }

void set_cpu_level(std::string_view name) {
  const auto level = parse_name<CpuLevel>("the CPU level", name, kLevelNames);
  if (level > detect_highest_level()) {
    fail("this CPU cannot run ", name, "; its highest level is ", cpu_levels().back());
  }
  get_level_state() = level;
}

}  // namespace spectralcut
