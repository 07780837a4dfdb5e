#include "cli/options/alloc_options.h"

#include <fmt/core.h>

namespace clrprobe {

void add_alloc_options(Options& options, AllocFlags& flags) {
  flags.overhead.add_to(options, "The most time that the target may lose", "takes every tick");
  options.choice("--route", {"auto", "heap", "tick"}, flags.route,
                 "Probe only GCHeap::Alloc (every 8 KB) or only the allocation tick (every 100 KB)");
}

AllocOptions alloc_options(const AllocFlags& flags, const RecordingOptions& recording) {
  AllocOptions options{.takes_every_hit = !flags.overhead.budget(),
                       .budget = flags.overhead.is_given() ? flags.overhead.budget() : std::nullopt,
                       .duration_seconds = recording.duration_seconds,
                       .view = recording.view(StackView::Cause)};
  // Refills are twelve times as frequent as ticks, which suits sampling and not taking every one.
  if (options.takes_every_hit) options.route = RouteChoice::TickElseHeap;
  if (flags.route != "auto") options.route = flags.route == "heap" ? RouteChoice::Heap : RouteChoice::Tick;
  return options;
}

}  // namespace clrprobe
