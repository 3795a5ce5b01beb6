// `fuzz_entry_points COUNT [FIRST]` tries the inputs of COUNT seeds from FIRST on, so a failure can
// be replayed. Built with SPECTRALCUT_LIBFUZZER, the program is libFuzzer's instead.
#include <array>
#include <iostream>
#include <string>

#include "core/random.hpp"
#include "entry_points.hpp"
#include "spectralcut/runtime.hpp"

using namespace spectralcut;

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* bytes, std::size_t size) {
  fuzz::FuzzInput input(bytes, size);
  const std::vector<std::string_view> levels = cpu_levels();
  set_cpu_level(levels[input.uniform_index(static_cast<int>(levels.size()))]);
  return fuzz::call_entry_point(input) ? 0 : -1;  // libFuzzer does not keep a refused input
}

#ifndef SPECTRALCUT_LIBFUZZER
int main(int argc, char** argv) try {
  const long count = argc > 1 ? std::stol(argv[1]) : 1;
  const long first = argc > 2 ? std::stol(argv[2]) : 0;
  long accepted = 0;
  for (long seed = first; seed < first + count; ++seed) {
    std::cout << "seed " << seed << '\r'
              << std::flush;  // the last one shown is the one that failed
    Random random(seed);
    std::array<std::uint8_t, 512> bytes{};
    for (std::uint8_t& byte : bytes) byte = static_cast<std::uint8_t>(random.bits());
    accepted += LLVMFuzzerTestOneInput(bytes.data(), bytes.size()) == 0;
  }
  std::cout << accepted << " of " << count << " inputs were accepted, and the rest refused\n";
  return count >= 100 && accepted < count / 4;  // so many refusals would test little
} catch (const std::exception& error) {
  std::cout << '\n' << error.what() << '\n';
  return 1;
}
#endif
