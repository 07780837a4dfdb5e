#pragma once

#include <cstdint>
#include <ctime>

namespace clrprobe {

inline constexpr uint64_t ns_per_ms = 1'000'000;
inline constexpr uint64_t ns_per_second = 1'000'000'000;

inline uint64_t clock_ns(clockid_t clock) {
  timespec now{};
  clock_gettime(clock, &now);
  return now.tv_sec * ns_per_second + now.tv_nsec;
}

// The clock that BPF stamps its records with: the host's, whatever time namespace we are in.
uint64_t monotonic_ns();

// What to add to a monotonic time, such as a sample's, to get Unix time.
inline uint64_t unix_minus_monotonic_ns() {
  return clock_ns(CLOCK_REALTIME) - monotonic_ns();
}

}  // namespace clrprobe
