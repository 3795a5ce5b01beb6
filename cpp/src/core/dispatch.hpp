// Run-time choice of instruction set.
//
// A kernel is a function marked SPECTRALCUT_KERNEL whose loops the compiler can vectorize.
// `dispatch<kernel>(args...)` inlines it into one wrapper for each instruction set and calls the
// best. Whatever a kernel calls in its loops must be a kernel too. Eigen and parallel loops stay
// outside: Eigen's symbols would be shared between instruction sets.
#pragma once

#include <utility>

#include "core/compiler.hpp"

namespace spectralcut {

enum class CpuLevel { baseline, avx2, avx512 };

CpuLevel get_active_cpu_level();

#ifdef SPECTRALCUT_X86_KERNELS
/// True if the active level is AVX-512 and the CPU has the VPOPCNTDQ extension.
bool has_vector_popcount();

template <auto Kernel, class... Args>
SPECTRALCUT_TARGET(SPECTRALCUT_AVX2)
auto run_avx2(Args&&... args) {
  return Kernel(std::forward<Args>(args)...);
}

template <auto Kernel, class... Args>
SPECTRALCUT_TARGET(SPECTRALCUT_AVX512)
auto run_avx512(Args&&... args) {
  return Kernel(std::forward<Args>(args)...);
}
#endif

/// The baseline is SSE2 on x86-64 and NEON on 64-bit Arm.
template <auto Kernel, class... Args>
SPECTRALCUT_NOINLINE auto run_baseline(Args&&... args) {
  return Kernel(std::forward<Args>(args)...);
}

template <auto Kernel, class... Args>
auto dispatch(Args&&... args) {
#ifdef SPECTRALCUT_X86_KERNELS
  const CpuLevel level = get_active_cpu_level();
  if (level == CpuLevel::avx512) return run_avx512<Kernel>(std::forward<Args>(args)...);
  if (level == CpuLevel::avx2) return run_avx2<Kernel>(std::forward<Args>(args)...);
#endif
  return run_baseline<Kernel>(std::forward<Args>(args)...);
}

}  // namespace spectralcut
