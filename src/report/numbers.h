#pragma once

#include <cstdint>
#include <string>

#include "profile/kinds.h"

namespace clrprobe {

// Three significant digits; a kB is 1,000 bytes: "512 B", "1.23 MB", "45.6 ms", "120 s".
std::string format_bytes(double bytes);
std::string format_duration(double nanoseconds);
// Every digit: "1,234,567".
std::string format_count(double count, int decimals = 0);
// "1 wait", "2 waits".
std::string count_of(double count, std::string_view noun);
// Only a count takes `decimals`.
std::string format_value(double value, Unit unit, int decimals = 0);
// "1.23 MB/s", "0.25/s".
std::string format_rate(double value_per_second, Unit unit);
// The same, but time by the second is "0.42 cores" or "94 threads".
std::string format_rate(double value_per_second, const ProfileInfo& info);
// "12.3%".
std::string format_share(double part, double whole);
// "2026-03-01T09:30:00Z".
std::string format_utc(uint64_t unix_ns);

// Rounds a series to whole numbers, carrying each remainder forward, so that their sum stays true.
class CarryingRounder {
 public:
  int64_t operator()(double value);
  // As text. A value with decimals is left as it is.
  std::string text(double value, int decimals);

 private:
  double remainder_ = 0;
};

}  // namespace clrprobe
