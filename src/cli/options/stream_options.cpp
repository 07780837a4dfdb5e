#include "cli/options/stream_options.h"

#include <fmt/format.h>

#include "base/clock.h"
#include "report/numbers.h"

namespace clrprobe {

void add_stream_options(Options& options, StreamOptions& values, const std::string& what_json_is) {
  options.text("-o,--output", "FILE", values.path, "Write here, not to stdout; .json and .jsonl choose JSON");
  options.choice("--format", {"text", "json"}, values.format, "json is " + what_json_is);
}

std::string format_time_of_day(uint64_t unix_ns) {
  const auto seconds = static_cast<time_t>(unix_ns / ns_per_second);
  tm local{};
  localtime_r(&seconds, &local);
  return fmt::format("{:02}:{:02}:{:02}.{:06}", local.tm_hour, local.tm_min, local.tm_sec,
                     unix_ns % ns_per_second / 1000);
}

uint64_t unix_offset_of_samples_ns() {
  return clock_ns(CLOCK_REALTIME) - monotonic_ns();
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
