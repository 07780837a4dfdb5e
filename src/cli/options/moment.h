#pragma once

#include <cstdint>
#include <string_view>

namespace clrprobe {

// In Unix nanoseconds. It reads "2026-12-30T03:00:00Z", "2026-12-30 03:00" and "03:00" (local time; the
// latest such), "15m" or "15m ago", "now", or Unix seconds. Throws a usage Error that names the flag.
uint64_t parse_moment(std::string_view flag, std::string_view text, uint64_t now_unix_ns);

}  // namespace clrprobe
