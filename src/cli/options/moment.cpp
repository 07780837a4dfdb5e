#include "cli/options/moment.h"

#include <fmt/core.h>
#include <algorithm>
#include <charconv>
#include <ctime>

#include "base/clock.h"
#include "base/error.h"
#include "base/text.h"
#include "cli/options/quantity.h"

namespace clrprobe {
namespace {

// What follows the date or the minutes: a fraction of a second, then a zone.
std::optional<uint64_t> moment_of(tm time, std::string_view rest) {
  double fraction = 0;
  if (rest.starts_with('.'))
    rest.remove_prefix(std::from_chars(rest.begin(), rest.end(), fraction, std::chars_format::fixed).ptr -
                       rest.begin());
  const std::string zone(trim(rest));
  tm offset{};
  const char* end = zone.empty() || zone == "UTC" ? "" : strptime(zone.c_str(), "%z", &offset);
  if (end == nullptr || *end != '\0') return std::nullopt;
  const int day = time.tm_mday;
  time.tm_isdst = -1;
  const time_t seconds = zone.empty() ? mktime(&time) : timegm(&time) - offset.tm_gmtoff;
  if (seconds < 0 || seconds > UINT32_MAX || time.tm_mday != day) return std::nullopt;
  return seconds * ns_per_second + static_cast<uint64_t>(fraction * ns_per_second);
}

std::optional<uint64_t> calendar_moment(const std::string& text, uint64_t now_unix_ns) {
  constexpr uint64_t day_ns = 86400 * ns_per_second;
  for (const char* format : {"%FT%T", "%F %T", "%FT%R", "%F %R", "%Y%m%dT%H%M%S", "%F"}) {
    tm time{};
    if (const char* rest = strptime(text.c_str(), format, &time)) return moment_of(time, rest);
  }
  for (const char* format : {"%T", "%R"}) {
    for (const uint64_t day_unix_ns :
         {now_unix_ns + day_ns, now_unix_ns, now_unix_ns - day_ns, now_unix_ns - 2 * day_ns}) {
      const auto seconds = static_cast<time_t>(day_unix_ns / ns_per_second);
      tm time{};
      localtime_r(&seconds, &time)->tm_sec = 0;
      const char* rest = strptime(text.c_str(), format, &time);
      if (const auto moment = rest ? moment_of(time, rest) : std::nullopt; moment && *moment <= now_unix_ns)
        return moment;
    }
  }
  return std::nullopt;
}

}  // namespace

uint64_t parse_moment(std::string_view flag, std::string_view text, uint64_t now_unix_ns) {
  constexpr double least_unix_seconds = 1e9;
  std::string upper(trim(text));
  std::ranges::transform(upper, upper.begin(), [](unsigned char letter) { return std::toupper(letter); });
  if (upper == "NOW") return now_unix_ns;
  if (const auto seconds = quantity_of(upper, Unit::Count);
      seconds && *seconds >= least_unix_seconds && *seconds <= UINT32_MAX)
    return static_cast<uint64_t>(*seconds * ns_per_second);
  std::string_view age = upper;
  if (age.starts_with("NOW")) age.remove_prefix(3);
  if (age.starts_with('-')) age.remove_prefix(1);
  if (age.ends_with("AGO")) age.remove_suffix(3);
  if (const auto age_ns = quantity_of(age, Unit::Nanoseconds))
    return now_unix_ns -
           static_cast<uint64_t>(std::min(*age_ns, static_cast<double>(now_unix_ns - ns_per_second)));
  if (const auto moment = calendar_moment(upper, now_unix_ns)) return *moment;
  throw Error(fmt::format("{}: '{}' is not a time", flag, text),
              "give one such as 03:00, '2026-12-30 03:00', 2026-12-30T03:00:00Z, or 15m for that long ago",
              ExitStatus::Usage);
}

}  // namespace clrprobe
