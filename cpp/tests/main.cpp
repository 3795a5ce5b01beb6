// Runs every test of the program once at each instruction set that the CPU has.
#include <iostream>
#include <utility>
#include <vector>

#include "check.hpp"
#include "spectralcut/runtime.hpp"

namespace spectralcut::testing {
namespace {

auto& all_tests() {
  static std::vector<std::pair<const char*, void (*)()>> tests;
  return tests;
}

}  // namespace

bool add_test(const char* name, void (*test)()) noexcept {
  all_tests().emplace_back(name, test);
  return true;
}

void check(bool passed, const char* expression, const char* file, int line) {
  if (!passed) throw std::logic_error(file + (":" + std::to_string(line)) + ": " + expression);
}

}  // namespace spectralcut::testing

int main() {
  int passed = 0;
  int failed = 0;
  for (const auto level : spectralcut::cpu_levels()) {
    for (const auto& [name, test] : spectralcut::testing::all_tests()) {
      try {
        spectralcut::set_cpu_level(level);
        test();
        ++passed;
      } catch (const std::exception& error) {
        std::cout << name << " (" << level << "): " << error.what() << '\n';
        ++failed;
      }
    }
  }
  std::cout << passed << " passed, " << failed << " failed\n";
  return failed || !passed;
}
