#include "report/files/stored_name.h"

#include <fmt/chrono.h>
#include <algorithm>

#include "base/clock.h"
#include "base/text.h"
#include "profile/kinds.h"

namespace clrprobe {
namespace {

constexpr std::string_view stored_ending = ".pb.gz";

// "59.998" before the unit.
std::optional<uint64_t> stored_nanoseconds(std::string_view text, char unit) {
  if (!text.ends_with(unit) || text.size() < 6 || text.size() > 14 || text[text.size() - 5] != '.')
    return std::nullopt;
  const auto seconds = parse_unsigned(text.substr(0, text.size() - 5));
  const auto milliseconds = parse_unsigned(text.substr(text.size() - 4, 3));
  return seconds && milliseconds ? std::optional(*seconds * ns_per_second + *milliseconds * ns_per_ms)
                                 : std::nullopt;
}

}  // namespace

std::string stored_name_of(const ProfileInfo& info) {
  // The target chooses its own name.
  const std::string program = with_only(info.program, ".-", '-');
  return fmt::format("{:%Y%m%dT%H%M%S}.{:03}Z_{}.{:03}s_{}_{}_{}{}",
                     fmt::gmtime(static_cast<time_t>(info.start_unix_ns / ns_per_second)),
                     info.start_unix_ns % ns_per_second / ns_per_ms, info.duration_ns / ns_per_second,
                     info.duration_ns % ns_per_second / ns_per_ms, program.empty() ? "unknown" : program,
                     info.pid, traits_of(info.kind).name, stored_ending);
}

std::optional<StoredName> parse_stored_name(std::string_view name) {
  if (!name.ends_with(stored_ending)) return std::nullopt;
  const auto parts = split(name.substr(0, name.size() - stored_ending.size()), '_');
  if (parts.size() != 5 || !parse_unsigned(parts[3])) return std::nullopt;
  const std::string start(parts[0]);
  tm minute{};
  const char* rest = strptime(start.c_str(), "%Y%m%dT%H%M", &minute);
  const auto within_minute_ns = stored_nanoseconds(rest ? rest : "", 'Z');
  const auto duration_ns = stored_nanoseconds(parts[1], 's');
  const auto kind = profile_kind_named(parts[4]);
  if (!within_minute_ns || !duration_ns || !kind) return std::nullopt;
  return StoredName{timegm(&minute) * ns_per_second + *within_minute_ns, *duration_ns, *kind};
}

}  // namespace clrprobe
