// Stops a call that would take minutes, from another thread, as a Cancel button would.
#include <atomic>
#include <chrono>
#include <cstdint>
#include <iostream>
#include <spectralcut/spectralcut.hpp>
#include <thread>
#include <vector>

#if SPECTRALCUT_VERSION < 200
#error "a check with state needs spectralcut 0.2"
#endif

namespace sc = spectralcut;

struct Cancelled {};

bool count_pixels(const sc::ImageView& image, sc::Histogram& histogram,
                  const std::atomic<bool>& cancel) {
  const sc::InterruptScope scope([&cancel] {
    if (cancel) throw Cancelled();
  });
  try {
    sc::Workspace workspace;
    histogram.add(image, workspace);
    return true;
  } catch (const Cancelled&) {
    return false;
  }
}

int main() {
  const std::vector<std::uint8_t> row(4096, 7);
  const sc::ImageView huge_image(row.data(), {100'000'000, 4096}, {0, 1});
  std::atomic<bool> cancel{false};
  std::thread button([&cancel] {
    std::this_thread::sleep_for(std::chrono::milliseconds(100));
    cancel = true;
  });
  sc::Histogram histogram;
  const bool finished = count_pixels(huge_image, histogram, cancel);
  button.join();
  std::cout << "spectralcut " SPECTRALCUT_VERSION_STRING
            << (finished ? " finished\n" : " stopped\n");
  return finished ? 1 : 0;
}
