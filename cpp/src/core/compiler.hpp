// Compiler-specific extensions. Each has a standard C++17 fallback, which is slower and gives the
// same results. SPECTRALCUT_NO_EXTENSIONS selects the fallbacks on any compiler.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

#ifndef SPECTRALCUT_NO_EXTENSIONS
#if defined(__GNUC__) || defined(__clang__)  // clang-cl defines only the second
#define SPECTRALCUT_GNU
#elif defined(_MSC_VER)
#define SPECTRALCUT_MSVC
#endif
#endif

// KERNEL marks a function that is always inlined, and KERNEL_LAMBDA such a lambda.
// RESTRICT marks a pointer that aliases no other.
#if defined(SPECTRALCUT_GNU)
#define SPECTRALCUT_KERNEL [[gnu::always_inline]] inline
#define SPECTRALCUT_KERNEL_LAMBDA __attribute__((always_inline))
#define SPECTRALCUT_NOINLINE [[gnu::noinline]]
#define SPECTRALCUT_RESTRICT __restrict
#elif defined(SPECTRALCUT_MSVC)
#define SPECTRALCUT_KERNEL __forceinline
#define SPECTRALCUT_KERNEL_LAMBDA
#define SPECTRALCUT_NOINLINE __declspec(noinline)
#define SPECTRALCUT_RESTRICT __restrict
#else
#define SPECTRALCUT_KERNEL inline
#define SPECTRALCUT_KERNEL_LAMBDA
#define SPECTRALCUT_NOINLINE
#define SPECTRALCUT_RESTRICT
#endif

// LANES marks a loop over a fixed number of lanes that are meant to stay in vector registers. Under
// `omp simd`, Clang unrolls such a loop first and then leaves it scalar.
#define SPECTRALCUT_PRAGMA(text) _Pragma(#text)
#if defined(SPECTRALCUT_GNU) && defined(__clang__)
#define SPECTRALCUT_UNROLL(count) SPECTRALCUT_PRAGMA(unroll count)
#define SPECTRALCUT_LANES(count) \
  SPECTRALCUT_PRAGMA(clang loop vectorize(assume_safety) vectorize_width(count) unroll(disable))
#elif defined(SPECTRALCUT_GNU)
#define SPECTRALCUT_UNROLL(count) SPECTRALCUT_PRAGMA(GCC unroll count)
#define SPECTRALCUT_LANES(count) SPECTRALCUT_PRAGMA(omp simd)
#else
#define SPECTRALCUT_UNROLL(count)
#define SPECTRALCUT_LANES(count)
#endif

// Whether functions can be compiled for AVX2 and AVX-512 beside the baseline. On Windows, GCC
// misaligns them on the stack (its bug 54412), and clang-cl hid their intrinsics until version 19.
#if defined(SPECTRALCUT_GNU) && defined(__x86_64__) && !defined(__arm64ec__) && \
    (!defined(_WIN32) || (defined(__clang__) && (!defined(_MSC_VER) || __clang_major__ >= 19)))
#define SPECTRALCUT_X86_KERNELS
#define SPECTRALCUT_AVX2 "avx2,fma,bmi,bmi2,popcnt"
#define SPECTRALCUT_AVX512 SPECTRALCUT_AVX2 ",avx512f,avx512bw,avx512dq,avx512vl"
#define SPECTRALCUT_TARGET(instructions) [[gnu::target(instructions)]]
// Turns an arithmetic type into a vector of `bytes` bytes.
#define SPECTRALCUT_VECTOR(bytes) __attribute__((vector_size(bytes)))
// A compiler barrier: `vector` is fully computed here, and no load is reordered across it.
#define SPECTRALCUT_BARRIER(vector) __asm__ volatile("" : "+v"(vector) : : "memory")
#endif

namespace spectralcut {

/// Prefetches the address `bytes` after `base`, which may lie outside any object.
SPECTRALCUT_KERNEL void prefetch([[maybe_unused]] const void* base,
                                 [[maybe_unused]] std::ptrdiff_t bytes) {
#ifdef SPECTRALCUT_GNU
  // NOLINTNEXTLINE(performance-no-int-to-ptr): pointer arithmetic may not leave an object
  __builtin_prefetch(reinterpret_cast<const void*>(reinterpret_cast<std::uintptr_t>(base) + bytes));
#endif
}

SPECTRALCUT_KERNEL int count_bits(std::uint64_t bits) {
#ifdef SPECTRALCUT_GNU
  return __builtin_popcountll(bits);
#else
  bits -= (bits >> 1) & 0x5555555555555555;
  bits = (bits & 0x3333333333333333) + ((bits >> 2) & 0x3333333333333333);
  return static_cast<int>(((bits + (bits >> 4)) & 0x0f0f0f0f0f0f0f0f) * 0x0101010101010101 >> 56);
#endif
}

/// Returns the index of the lowest set bit. `bits` must not be 0.
SPECTRALCUT_KERNEL int find_lowest_bit(std::uint64_t bits) {
#ifdef SPECTRALCUT_GNU
  return __builtin_ctzll(bits);
#else
  return count_bits(~bits & (bits - 1));
#endif
}

/// Returns the index of the highest set bit. `bits` must not be 0.
SPECTRALCUT_KERNEL int find_highest_bit(std::uint64_t bits) {
#ifdef SPECTRALCUT_GNU
  return 63 - __builtin_clzll(bits);
#else
  for (int shift = 1; shift < 64; shift *= 2) bits |= bits >> shift;
  return count_bits(bits) - 1;
#endif
}

/// Returns the unsigned integer `word` with its byte order reversed.
template <class Word>
SPECTRALCUT_KERNEL Word reverse_bytes(Word word) {
#ifdef SPECTRALCUT_GNU
  if constexpr (sizeof word == 2) word = __builtin_bswap16(word);
  if constexpr (sizeof word == 4) word = __builtin_bswap32(word);
  if constexpr (sizeof word == 8) word = __builtin_bswap64(word);
  return word;
#else
  std::uint64_t reversed = 0;
  for (std::size_t i = 0; i < sizeof word; ++i) reversed = reversed << 8 | ((word >> 8 * i) & 0xff);
  return static_cast<Word>(reversed);
#endif
}

/// Hints to the CPU that this thread is in a spin-wait loop.
inline void relax_cpu() {
#if defined(SPECTRALCUT_GNU) && defined(__x86_64__)
  __builtin_ia32_pause();
#elif defined(SPECTRALCUT_GNU) && defined(__aarch64__)
  __asm__ volatile("isb");
#endif
}

#ifdef SPECTRALCUT_X86_KERNELS
// __builtin_cpu_supports would need a run-time library that clang-cl does not link.

/// EAX, EBX, ECX and EDX after the CPUID instruction.
inline std::array<std::uint32_t, 4> cpuid(std::uint32_t leaf) {
  std::array<std::uint32_t, 4> r{};
  __asm__("cpuid" : "=a"(r[0]), "=b"(r[1]), "=c"(r[2]), "=d"(r[3]) : "a"(leaf), "c"(0));
  return r;
}

/// Returns XCR0, the register sets that the operating system saves. Requires CPUID's OSXSAVE bit.
inline std::uint32_t read_xcr0() {
  std::uint32_t low = 0;
  __asm__ volatile("xgetbv" : "=a"(low) : "c"(0) : "edx");
  return low;
}
#endif

}  // namespace spectralcut
