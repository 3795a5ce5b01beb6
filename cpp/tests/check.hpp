// A test is a function that throws. Each test_*.cpp file becomes one program, with main.cpp.
#pragma once

#include <cmath>
#include <stdexcept>
#include <string>

namespace spectralcut::testing {

bool add_test(const char* name, void (*test)()) noexcept;
void check(bool passed, const char* expression, const char* file, int line);

/// Whether `call` throws an Error whose message holds `text`.
template <class Error = std::invalid_argument, class Call>
bool throws(const char* text, Call&& call) {
  try {
    call();
  } catch (const Error& error) {
    return std::string(error.what()).find(text) != std::string::npos;
  }
  return false;
}

}  // namespace spectralcut::testing

#define TEST(name)                                                                               \
  static void name();                                                                            \
  [[maybe_unused]] static const bool name##_added = spectralcut::testing::add_test(#name, name); \
  static void name()

#define CHECK(...) spectralcut::testing::check((__VA_ARGS__), #__VA_ARGS__, __FILE__, __LINE__)
#define CHECK_NEAR(a, b, tolerance) CHECK(std::abs((a) - (b)) <= (tolerance))
