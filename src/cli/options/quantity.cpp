#include "cli/options/quantity.h"

#include <fmt/core.h>
#include <strings.h>

#include <charconv>

#include "base/error.h"
#include "base/text.h"

namespace clrprobe {

std::optional<double> quantity_of(std::string_view text, Unit unit) {
  struct Suffix {
    Unit unit;
    const char* name;
    double factor;
  };
  static constexpr std::array<Suffix, 27> suffixes{{
      {Unit::Count, "", 1},
      {Unit::Size, "", 1},
      {Unit::Size, "B", 1},
      {Unit::Size, "kB", 1e3},
      {Unit::Size, "MB", 1e6},
      {Unit::Size, "GB", 1e9},
      {Unit::Size, "TB", 1e12},
      {Unit::Size, "k", 1e3},
      {Unit::Size, "M", 1e6},
      {Unit::Size, "G", 1e9},
      {Unit::Size, "KiB", 0x1p10},
      {Unit::Size, "MiB", 0x1p20},
      {Unit::Size, "GiB", 0x1p30},
      {Unit::Size, "TiB", 0x1p40},
      {Unit::Size, "Ki", 0x1p10},
      {Unit::Size, "Mi", 0x1p20},
      {Unit::Size, "Gi", 0x1p30},
      {Unit::Size, "Ti", 0x1p40},
      {Unit::Nanoseconds, "ns", 1},
      {Unit::Nanoseconds, "us", 1e3},
      {Unit::Nanoseconds, "ms", 1e6},
      {Unit::Nanoseconds, "s", 1e9},
      {Unit::Nanoseconds, "m", 60e9},
      {Unit::Nanoseconds, "min", 60e9},
      {Unit::Nanoseconds, "h", 3600e9},
      {Unit::Nanoseconds, "d", 86400e9},
      {Unit::Nanoseconds, "w", 7 * 86400e9},
  }};
  text = trim(text);
  double number = -1;
  const char* end = std::from_chars(text.data(), text.data() + text.size(), number).ptr;
  const std::string name(trim(text.substr(end - text.data())));
  for (const Suffix& suffix : suffixes) {
    if (suffix.unit == unit && strcasecmp(suffix.name, name.c_str()) == 0 && number >= 0 &&
        std::isfinite(number * suffix.factor))
      return number * suffix.factor;
  }
  return std::nullopt;
}

double parse_quantity(std::string_view flag, std::string_view text, Unit unit, std::string_view why) {
  if (const auto quantity = quantity_of(text, unit)) return *quantity;
  constexpr std::array kinds{"a size", "a time", "a count"};
  constexpr std::array examples{"500MB or 1.5GiB", "200ms, 2s, 30m or 7d", "1000"};
  const auto index = static_cast<size_t>(unit);
  throw Error(fmt::format("{}: '{}' is not {}{}", flag, trim(text), kinds.at(index), why),
              fmt::format("give one such as {}", examples.at(index)), ExitStatus::Usage);
}

}  // namespace clrprobe
