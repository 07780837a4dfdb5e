#include "report/numbers.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <ctime>
#include <initializer_list>

#include "base/clock.h"

namespace clrprobe {
namespace {

std::string scaled(double value, std::initializer_list<const char*> units) {
  const auto* unit = units.begin();
  for (; std::abs(value) >= 999.5 && unit + 1 != units.end(); ++unit) value /= 1000;
  const double size = std::abs(value);
  const int decimals = unit == units.begin() || size >= 99.95 ? 0 : size >= 9.995 ? 1 : 2;
  return fmt::format("{:.{}f} {}", value, decimals, *unit);
}

}  // namespace

std::string format_bytes(double bytes) {
  return scaled(bytes, {"B", "kB", "MB", "GB", "TB", "PB"});
}

std::string format_duration(double nanoseconds) {
  return scaled(nanoseconds, {"ns", "us", "ms", "s"});
}

std::string format_count(double count, int decimals) {
  std::string digits = fmt::format("{:.{}f}", std::abs(count), decimals);
  for (size_t end = std::min(digits.find('.'), digits.size()); end > 3; end -= 3) digits.insert(end - 3, ",");
  return count * std::pow(10, decimals) <= -0.5 ? "-" + digits : digits;
}

std::string count_of(double count, std::string_view noun) {
  return fmt::format("{} {}{}", format_count(count), noun, std::lround(count) == 1 ? "" : "s");
}

std::string format_value(double value, Unit unit, int decimals) {
  if (unit == Unit::Size) return format_bytes(value);
  return unit == Unit::Nanoseconds ? format_duration(value) : format_count(value, decimals);
}

std::string format_rate(double value_per_second, Unit unit) {
  if (unit == Unit::Count && std::abs(value_per_second) < 99.95)
    return fmt::format("{:.3g}/s", value_per_second);
  return format_value(value_per_second, unit) + "/s";
}

std::string format_rate(double value_per_second, const ProfileInfo& info) {
  const Unit unit = traits_of(info.kind).unit;
  if (unit != Unit::Nanoseconds || !info.sample_type.empty()) return format_rate(value_per_second, unit);
  const double count = value_per_second / ns_per_second;
  const double size = std::abs(count);
  const int decimals =
      size >= 9.95 || size == 0 ? 0 : std::min(1 - static_cast<int>(std::floor(std::log10(size))), 6);
  return fmt::format("{} {}", format_count(count, decimals),
                     info.kind == ProfileKind::Cpu ? "cores" : "threads");
}

std::string format_share(double part, double whole) {
  return fmt::format("{:.1f}%", whole > 0 ? 100 * part / whole : 0);
}

std::string format_utc(uint64_t unix_ns) {
  const auto seconds = static_cast<time_t>(unix_ns / ns_per_second);
  tm time{};
  std::array<char, 32> text{};
  strftime(text.data(), text.size(), "%FT%TZ", gmtime_r(&seconds, &time));
  return text.data();
}

int64_t CarryingRounder::operator()(double value) {
  const double rounded = std::max(std::round(value + remainder_), 0.0);
  remainder_ += value - rounded;
  return static_cast<int64_t>(std::min(rounded, 9e18));
}

std::string CarryingRounder::text(double value, int decimals) {
  return decimals > 0 ? fmt::format("{:.{}f}", value, decimals) : std::to_string((*this)(value));
}

}  // namespace clrprobe
