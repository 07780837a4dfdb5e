#include "record/alloc/routes.h"

#include <fmt/core.h>

#include "binary/cheap_site.h"
#include "kernel/traced_fetch.h"
#include "kernel/uprobes.h"
#include "runtime/alloc/tick_sites.h"

namespace clrprobe {
namespace {

Error unrecognised_build(const Runtime& runtime, std::string_view missing, bool has_other_route) {
  if (runtime.process().memory_is_gone())
    return Error(fmt::format("process {} exited before it could be traced", runtime.process().pid()));
  return Error(fmt::format("unrecognised build of .NET {}: {} was not found in {}", runtime.version().text(),
                           missing, runtime.module().mapping().path),
               fmt::format("{}report it with the output of `clrprobe doctor -p {}`",
                           has_other_route ? "leave out --route, or " : "", runtime.process().pid()));
}

}  // namespace

AllocRoutes::AllocRoutes(const Runtime& runtime, RouteChoice choice)
    : heap(runtime.heap()), context(fetch_of_allocation_context(runtime)) {
  const auto location = heap.type_being_allocated();
  const auto found_type = location ? fetch_of(runtime.process(), runtime.module(), *location) : std::nullopt;
  has_types = found_type.has_value();
  const Fetch type = found_type.value_or(Fetch::constant(0));

  // .NET Core 3 adds a few bytes for each large object, whatever its size.
  counts_large = context && runtime.version().major != 3;
  const Fetch none = Fetch::constant(0);
  for (const uint64_t end : context ? heap.thread_contexts().ends : std::vector<uint64_t>())
    thread_ends.push_back({past_landing_pad(runtime.module(), end), {none, none, none, none, *context}});
  if (choice != RouteChoice::Heap) {
    const auto fetch = [&](const TracedValue& value) {
      return fetch_of(runtime.process(), heap.module(), value).value_or(none);
    };
    for (const TickSite& site : heap.module().code().once(find_tick_sites)) {
      ticks.push_back({past_landing_pad(heap.module(), site.address),
                       {fetch(site.object_size), fetch(site.generation), fetch(site.bytes), type,
                        context.value_or(none), fetch(site.object)}});
    }
  }
  // Two probes can share a thread's bytes only by its count.
  const bool wants_heap =
      ticks.empty() ? choice != RouteChoice::Tick : choice == RouteChoice::Both && context;
  if (const auto alloc = heap.alloc_method(); alloc && wants_heap) {
    const auto [address, at] = heap.module().code().once(
        cheapest_site_from, alloc->start, {arch::argument(2), arch::argument(3), arch::argument(1)});
    refills.push_back({address, {Fetch::from(at[0]), Fetch::from(at[1]), none, type, Fetch::from(at[2])}});
  }
  if (ticks.empty() && refills.empty()) {
    throw unrecognised_build(runtime, "a place to probe allocations",
                             choice == RouteChoice::Heap || choice == RouteChoice::Tick);
  }
}

std::string AllocRoutes::description() const {
  const char* by_heap = "heap (GCHeap::Alloc)";
  const char* by_tick = "tick (GCAllocationTick)";
  if (ticks.empty() || refills.empty()) return ticks.empty() ? by_heap : by_tick;
  return fmt::format("{} and {}", by_heap, by_tick);
}

}  // namespace clrprobe
