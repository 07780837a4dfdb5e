#include "cli/options/alloc_options.h"

#include <fmt/core.h>
#include <strings.h>

#include <charconv>

namespace clrprobe {

void add_alloc_options(Options& options, AllocFlags& flags) {
  options.text(
      "--max-overhead", "PERCENT|off", flags.max_overhead,
      "The most time that the target may lose, in percent of one core (default: 2); off takes every tick");
  options.choice("--route", {"auto", "heap", "tick"}, flags.route,
                 "Probe only GCHeap::Alloc (every 8 KB) or only the allocation tick (every 100 KB)");
}

std::optional<double> parse_overhead(const std::string& text) {
  if (strcasecmp(text.c_str(), "off") == 0) return std::nullopt;
  const char* end = text.data() + text.size() - (text.ends_with('%') ? 1 : 0);
  double percent = 0;
  if (std::from_chars(text.data(), end, percent).ptr != end || !(percent >= 0.1 && percent <= 100)) {
    throw Error(fmt::format("--max-overhead: '{}' is not a percentage from 0.1 to 100", text),
                "give a number such as 2, or off", ExitStatus::Usage);
  }
  return percent / 100;
}

AllocOptions alloc_options(const AllocFlags& flags, const RecordingOptions& recording) {
  AllocOptions options{.budget = parse_overhead(flags.max_overhead),
                       .duration_seconds = recording.duration_seconds,
                       .view = recording.view(StackView::Cause)};
  // Refills are twelve times as frequent as ticks, which suits sampling and not taking every one.
  if (!options.budget) options.route = RouteChoice::TickElseHeap;
  if (flags.route != "auto") options.route = flags.route == "heap" ? RouteChoice::Heap : RouteChoice::Tick;
  return options;
}

}  // namespace clrprobe
