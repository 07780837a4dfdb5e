#include "cli/options/budget.h"

#include <fmt/core.h>
#include <strings.h>

#include <charconv>

#include "base/error.h"
#include "base/text.h"

namespace clrprobe {

double parse_budget(std::string_view text, Unit unit) {
  struct Suffix {
    Unit unit;
    const char* name;
    double factor;
  };
  static constexpr std::array<Suffix, 16> suffixes{{
      {Unit::Count, "", 1},
      {Unit::Size, "", 1},
      {Unit::Size, "B", 1},
      {Unit::Size, "kB", 1e3},
      {Unit::Size, "MB", 1e6},
      {Unit::Size, "GB", 1e9},
      {Unit::Size, "TB", 1e12},
      {Unit::Size, "KiB", 0x1p10},
      {Unit::Size, "MiB", 0x1p20},
      {Unit::Size, "GiB", 0x1p30},
      {Unit::Size, "TiB", 0x1p40},
      {Unit::Nanoseconds, "ns", 1},
      {Unit::Nanoseconds, "us", 1e3},
      {Unit::Nanoseconds, "ms", 1e6},
      {Unit::Nanoseconds, "s", 1e9},
      {Unit::Nanoseconds, "min", 60e9},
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
  constexpr std::array kinds{"a size", "a time", "a count"};
  constexpr std::array examples{"500MB or 1.5GiB", "200ms or 2s", "1000"};
  const auto index = static_cast<size_t>(unit);
  throw Error(fmt::format("--fail-above: '{}' is not {}, which is what this recording measures", text,
                          kinds.at(index)),
              fmt::format("give one such as {}", examples.at(index)), ExitStatus::Usage);
}

}  // namespace clrprobe
