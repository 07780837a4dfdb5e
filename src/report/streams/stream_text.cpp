#include "report/streams/stream_text.h"

#include <fmt/format.h>
#include <ctime>

#include "base/clock.h"
#include "report/numbers.h"

namespace clrprobe {

std::string format_time_of_day(uint64_t unix_ns) {
  const auto seconds = static_cast<time_t>(unix_ns / ns_per_second);
  tm local{};
  localtime_r(&seconds, &local);
  return fmt::format("{:02}:{:02}:{:02}.{:06}", local.tm_hour, local.tm_min, local.tm_sec,
                     unix_ns % ns_per_second / 1000);
}

double unix_seconds(uint64_t unix_ns) {
  const uint64_t microseconds = unix_ns / 1000;
  return static_cast<double>(microseconds) / 1e6;
}

std::string describe_shortfalls(const Quality& quality) {
  const auto number = [](uint64_t count) { return format_count(static_cast<double>(count)); };
  std::string text = number(quality.lost_samples) + " lost";
  if (quality.cut_stacks > 0) text += ", " + number(quality.cut_stacks) + " stacks cut";
  if (quality.broken_stacks > 0) text += ", " + number(quality.broken_stacks) + " stacks incomplete";
  if (quality.unnamed_frames > 0) text += ", " + number(quality.unnamed_frames) + " managed frames unnamed";
  return text;
}

}  // namespace clrprobe
