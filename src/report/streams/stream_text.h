#pragma once

#include <cstdint>
#include <string>

#include "profile/profile.h"

namespace clrprobe {

// "09:30:00.123456", in local time.
std::string format_time_of_day(uint64_t unix_ns);

// To the microsecond.
double unix_seconds(uint64_t unix_ns);

// "0 lost", or "12 lost, 3 stacks cut" and so on.
std::string describe_shortfalls(const Quality& quality);

}  // namespace clrprobe
