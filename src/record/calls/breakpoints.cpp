#include "record/calls/breakpoints.h"

#include <linux/hw_breakpoint.h>

#include <algorithm>

#include "kernel/kernel_support.h"
#include "kernel/trap_cost.h"

namespace clrprobe {

// False if none is free.
bool Breakpoints::set(ProcessorEvents& events, uint64_t address) const {
  perf_event_attr attributes{.type = PERF_TYPE_BREAKPOINT, .sample_period = 1};
  attributes.bp_type = HW_BREAKPOINT_X;
  attributes.bp_addr = address;
  attributes.bp_len = arch::hardware_breakpoint_length;
  attributes.exclude_kernel = 1;
  const int error = events.open(attributes, program_, probe_);
  if (error != 0 && error != ENOSPC) throw perf_refusal("cannot set a hardware breakpoint", error);
  return error == 0;
}

double Breakpoints::measure_hit_ns() {
  ProcessorEvents events;
  if (!set(events, trap_target_address())) {
    throw Error("the processor's hardware breakpoints are used up by other programs",
                "end the debugger, `perf` or other `clrprobe calls` that holds them");
  }
  const double hit_ns = time_trap_target();
  const uint64_t hits = events.close();
  if (hits == 0) {
    throw Error("hardware breakpoints can be set here, but never fire",
                "the hypervisor or sandbox does not provide debug registers; `clrprobe cpu` needs none");
  }
  hits_ += hits;
  return hit_ns;
}

bool Breakpoints::add(const MethodEntry& entry) {
  if (std::ranges::any_of(watches_, [&](const Watch& watch) { return watch.entry.start == entry.start; }))
    return false;
  size_t method_order = next_method_order_++;
  for (Watch& older : watches_) {
    if (older.entry.method != entry.method) continue;
    ++older.newer_bodies;
    method_order = older.method_order;
  }
  watches_.push_back({.entry = entry, .method_order = method_order});
  return true;
}

void Breakpoints::remove_if(const std::function<bool(const MethodEntry&)>& is_gone) {
  for (auto watch = watches_.begin(); watch != watches_.end();) {
    const bool goes = is_gone(watch->entry);
    if (goes) hits_ += watch->events.close();
    watch = goes ? watches_.erase(watch) : std::next(watch);
  }
}

std::vector<MethodEntry> Breakpoints::assign() {
  watches_.sort([](const Watch& a, const Watch& b) {
    return std::pair(a.newer_bodies, a.method_order) < std::pair(b.newer_bodies, b.method_order);
  });
  std::vector<MethodEntry> left_out;
  const auto first_without =
      std::next(watches_.begin(), static_cast<long>(std::min(available_, watches_.size())));
  for (auto watch = first_without; watch != watches_.end(); ++watch) {
    hits_ += watch->events.close();
    if (watch->newer_bodies == 0) left_out.push_back(watch->entry);
  }
  for (auto watch = watches_.begin(); watch != first_without; ++watch) {
    if (watch->events.is_open() || set(watch->events, watch->entry.start)) continue;
    // Another program holds the rest.
    available_ = std::ranges::count_if(watches_, [](const Watch& each) { return each.events.is_open(); });
    return assign();
  }
  return left_out;
}

void Breakpoints::clear() {
  for (Watch& watch : watches_) hits_ += watch.events.close();
}

std::vector<MethodEntry> Breakpoints::newest_bodies() const {
  std::vector<MethodEntry> bodies;
  for (const Watch& watch : watches_) {
    if (watch.newer_bodies == 0) bodies.push_back(watch.entry);
  }
  return bodies;
}

}  // namespace clrprobe
