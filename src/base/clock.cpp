#include "base/clock.h"

#include <filesystem>
#include <fstream>
#include <string>

namespace clrprobe {
namespace {

int64_t time_namespace_offset_ns() {
  // The file tells of the namespace that our children get, which before Linux 5.18 need not be ours.
  std::error_code error;
  if (!std::filesystem::equivalent("/proc/self/ns/time", "/proc/self/ns/time_for_children", error)) return 0;
  std::ifstream offsets("/proc/self/timens_offsets");
  std::string clock;
  int64_t seconds = 0;
  int64_t nanoseconds = 0;
  offsets >> clock >> seconds >> nanoseconds;
  return clock == "monotonic" ? seconds * static_cast<int64_t>(ns_per_second) + nanoseconds : 0;
}

}  // namespace

uint64_t monotonic_ns() {
  static const int64_t offset_ns = time_namespace_offset_ns();
  return clock_ns(CLOCK_MONOTONIC) - offset_ns;
}

}  // namespace clrprobe
