#include "tracing/alloc/alloc_route.h"

#include <fmt/core.h>

#include "runtime/alloc/tick_sites.h"
#include "tracing/thread_variable.h"

namespace clrprobe {
namespace {

Fetch register_or_zero(Register reg) {
  return reg == Register::None ? Fetch::constant(0) : Fetch::from(reg);
}

Error unrecognised_build(const Runtime& runtime, std::string_view missing, bool has_other_route) {
  return Error(fmt::format("unrecognised build of .NET {}: {} was not found in {}", runtime.version().text(),
                           missing, runtime.module().mapping().path),
               fmt::format("{}report it with the output of `clrprobe doctor -p {}`",
                           has_other_route ? "leave out --route, or " : "", runtime.process().pid()));
}

}  // namespace

AllocRoute::AllocRoute(const Runtime& runtime, std::span<const RouteKind> preferences) : heap_(runtime) {
  const auto location = heap_.type_being_allocated();
  const auto type =
      location ? fetch_of_thread_variable(runtime.process(), runtime.module(), *location) : std::nullopt;
  if (!type)
    throw unrecognised_build(runtime, "the GC heap, or where threads keep the type being allocated,", false);

  for (const RouteKind kind : preferences) {
    kind_ = kind;
    if (kind == RouteKind::Tick) {
      for (const TickSite& site : find_tick_sites(heap_.module().code())) {
        sites_.push_back({site.address,
                          {register_or_zero(site.object_size), Fetch::from(site.generation),
                           Fetch::from(site.bytes), *type}});
      }
    } else if (const auto alloc = heap_.alloc_method()) {
      sites_.push_back({alloc->start, {Fetch::argument(2), Fetch::argument(3), Fetch::argument(1), *type}});
      if (const auto large = heap_.large_object_site()) {
        large_object_site_ = {
            large->address, {Fetch::from(large->size), Fetch::from(large->flags), Fetch::constant(0), *type}};
      }
    }
    if (!sites_.empty()) return;
  }
  throw unrecognised_build(runtime, "a place to probe allocations", preferences.size() == 1);
}

std::string AllocRoute::description() const {
  return kind_ == RouteKind::Heap ? "heap (GCHeap::Alloc)" : "tick (ahead of the GCAllocationTick gate)";
}

}  // namespace clrprobe
