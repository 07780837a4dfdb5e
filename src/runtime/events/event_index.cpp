#include "runtime/events/event_index.h"

#include <fmt/format.h>
#include <fnmatch.h>

#include <algorithm>

#include "base/error.h"
#include "runtime/alloc/gc_heap.h"
#include "runtime/alloc/tick_sites.h"
#include "runtime/events/near_names.h"
#include "runtime/events/throw_site.h"
#include "runtime/events/wait_sites.h"

namespace clrprobe {
namespace {

constexpr std::string_view allocation_tick = "GCAllocationTick";
constexpr std::string_view allocation_sampling = "AllocationSampled";

bool event_matches(const RuntimeEvent& event, const std::string& pattern) {
  const std::string family(event.family());
  return std::ranges::any_of(
      std::array{event.name, family, event.provider + ":" + event.name, event.provider + ":" + family},
      [&](const std::string& name) { return fnmatch(pattern.c_str(), name.c_str(), FNM_CASEFOLD) == 0; });
}

std::vector<EventSite> contention_sites(const Runtime& runtime, const EventCatalogue& catalogue,
                                        bool at_start) {
  std::vector<EventSite> sites;
  if (const auto wait = find_monitor_wait(runtime, catalogue)) {
    for (const uint64_t address : at_start ? wait->entries : wait->exits) {
      sites.push_back({&runtime.module(), address});
    }
  }
  return sites;
}

std::vector<EventSite> allocation_tick_sites(const Runtime& runtime, const ElfModule& gc) {
  const auto type = runtime.heap().type_being_allocated();
  std::vector<EventSite> sites;
  for (const TickSite& tick : gc.code().once(find_tick_sites)) {
    EventSite site{&gc, tick.address};
    site.fields = {{{"AllocationKind", FieldType::Generation}, {tick.generation}},
                   {{"AllocationAmount64", FieldType::U64}, {tick.bytes}}};
    if (type) site.fields.push_back({{"TypeName", FieldType::TypeHandle}, {*type}});
    if (tick.object_size.known()) {
      site.fields.push_back({{"ObjectSize", FieldType::U64}, {tick.object_size}});
    }
    sites.push_back(std::move(site));
  }
  return sites;
}

std::string list_of_events(const std::vector<const RuntimeEvent*>& events) {
  constexpr size_t shown = 4;
  std::vector<std::string_view> names;
  for (size_t i = 0; i < std::min(events.size(), shown); ++i) names.emplace_back(events[i]->name);
  const std::string list = fmt::format("{}", fmt::join(names, ", "));
  return events.size() > shown ? fmt::format("{} and {} more", list, events.size() - shown) : list;
}

}  // namespace

EventIndex::EventIndex(const Runtime& runtime)
    : runtime_(runtime),
      catalogue_(EventCatalogue::of(runtime.code())),
      gc_(find_gc_sites(runtime)),
      gates_(runtime, gc_) {
  if (catalogue_.events().empty()) {
    throw Error(fmt::format("{} has no LTTng tracepoints", runtime.module().mapping().path),
                "this runtime was built without them; `clrprobe cpu` and `clrprobe offcpu` need none");
  }
}

// The GC's sink keeps methods for old versions of an event, which no GC calls any more.
bool EventIndex::is_superseded(const RuntimeEvent& event) const {
  return gc_.is_fired_by_sink(event) && event.provider == public_provider &&
         catalogue_.newest_called(event.family()) != &event;
}

bool EventIndex::is_displaced(const RuntimeEvent& event) const {
  if (event.family() != allocation_tick) return false;
  const RuntimeEvent* sampling = catalogue_.newest_called(allocation_sampling);
  return sampling && gates_.is_open(*sampling);
}

EventState EventIndex::state_of(const RuntimeEvent& event) const {
  if (event.calls.empty() || is_superseded(event)) return EventState::Unused;
  if (event.provider == "DotNETRuntimeRundown") return EventState::RundownOnly;
  if (gates_.is_open(event) && !is_displaced(event)) return EventState::Fires;
  if (!sites_ahead_of_gate(event).empty()) return EventState::AheadOfGate;
  if (gates_.gate_of(event) == Gate::EventLog) return EventState::NeedsEventLog;
  // On 2.1 nothing that a user can set opens the GC's gate.
  return runtime_.version().major == 2 ? EventState::Unused : EventState::Gated;
}

std::vector<EventRoute> EventIndex::routes(const std::function<bool(const RuntimeEvent&)>& is_wanted) const {
  std::vector<EventRoute> found;
  for (const RuntimeEvent& event : catalogue_.events()) {
    if (is_wanted(event)) found.push_back({&event, state_of(event)});
  }
  return found;
}

std::vector<EventRoute> EventIndex::routes_matching(const std::vector<std::string>& patterns) const {
  for (const std::string& pattern : patterns) {
    const auto matches = [&](const RuntimeEvent& event) { return event_matches(event, pattern); };
    if (std::ranges::any_of(catalogue_.events(), matches)) continue;
    std::vector<std::string> names;
    for (const RuntimeEvent& event : catalogue_.events()) {
      if (!event.calls.empty()) names.push_back(event.name);
    }
    throw Error(fmt::format("no event of .NET {} matches '{}'", runtime_.version().text(), pattern),
                suggest_names(pattern, names) +
                    fmt::format("`clrprobe events -p {}` lists them all", runtime_.process().pid()));
  }
  return routes([&](const RuntimeEvent& event) {
    return std::ranges::any_of(patterns,
                               [&](const std::string& pattern) { return event_matches(event, pattern); });
  });
}

std::vector<EventSite> EventIndex::sites_ahead_of_gate(const RuntimeEvent& event) const {
  const std::string_view family = event.family();
  if (catalogue_.newest_called(family) != &event) return {};
  if (family == allocation_tick) {
    return allocation_tick_sites(runtime_, gc_.standalone ? *gc_.standalone : runtime_.module());
  }
  if (family == "GCStart") return gc_.starts;
  if (family == "GCTriggered") return gc_.triggers;
  if (family == "ContentionStart" || family == "ContentionStop") {
    return contention_sites(runtime_, catalogue_, family == "ContentionStart");
  }
  if (family == "ExceptionThrown") {
    if (auto site = find_throw_site(runtime_, catalogue_)) return {std::move(*site)};
  }
  return {};
}

EventPlan plan_events(const EventIndex& index, const std::vector<EventRoute>& routes, PlanOptions options) {
  const Runtime& runtime = index.runtime();
  const bool wants_sampling = std::ranges::any_of(
      routes, [](const EventRoute& route) { return route.event->family() == allocation_sampling; });
  EventPlan plan;
  std::vector<const RuntimeEvent*> gated;
  std::vector<const RuntimeEvent*> need_event_log;
  std::vector<const RuntimeEvent*> unused;
  std::vector<const RuntimeEvent*> borrowed;
  for (const auto& [event, state] : routes) {
    const auto filter = event_filter(*event);
    const bool is_displaced =
        index.is_displaced(*event) || (wants_sampling && event->family() == allocation_tick);
    // Another tool's session may end at any time, and the event has a fuller payload than a site ahead of it.
    const bool gains_from_session = (state == EventState::Fires || state == EventState::AheadOfGate) &&
                                    index.gates().follows_sessions(*event) && !is_displaced;
    std::vector<EventSite> sites;
    bool is_ahead_of_gate = false;
    if (options.enable_events && filter && (state == EventState::Gated || gains_from_session)) {
      EventFilter& session = plan.session[event->provider];
      session = {session.keywords | filter->keywords, std::max(session.level, filter->level)};
      sites = fire_sites(runtime.module(), *event);
    } else if (state == EventState::Fires) {
      sites = fire_sites(runtime.module(), *event);
      if (index.gates().follows_sessions(*event)) borrowed.push_back(event);
    } else if (state == EventState::AheadOfGate) {
      sites = index.sites_ahead_of_gate(*event);
      is_ahead_of_gate = true;
    } else {
      (state == EventState::Gated           ? gated
       : state == EventState::NeedsEventLog ? need_event_log
                                            : unused)
          .push_back(event);
    }
    for (EventSite& site : sites) plan.probes.push_back({event, std::move(site), is_ahead_of_gate});
  }

  const auto report = [&](const std::string& problem, const std::string& next_step) {
    if (plan.probes.empty() && !options.may_be_empty)
      throw Error(problem, next_step, ExitStatus::NothingRecorded);
    notify(fmt::format("{}; {}", problem, next_step));
  };
  if (!borrowed.empty()) {
    notify(fmt::format(
        "{} will fire only while another session keeps the gate open; --enable-events opens one too",
        list_of_events(borrowed)));
  }
  if (!gated.empty()) {
    report(fmt::format("{} cannot fire: the runtime's gate is shut", list_of_events(gated)),
           "add --enable-events, which opens an event session over the process's diagnostics socket while "
           "clrprobe runs");
  }
  if (!need_event_log.empty()) {
    report(fmt::format("{} cannot fire: the runtime's gate is shut, and {}", list_of_events(need_event_log),
                       runtime.version().major == 2
                           ? ".NET Core 2.1 has no diagnostics socket for --enable-events"
                           : "--enable-events cannot open it"),
           "start the program with COMPlus_EnableEventLog=1");
  }
  if (plan.probes.empty() && !options.may_be_empty) {
    report(fmt::format("{} cannot fire: .NET {} has no such call outside a rundown", list_of_events(unused),
                       runtime.version().text()),
           fmt::format("`clrprobe events -p {}` shows the versions that it uses", runtime.process().pid()));
  }
  return plan;
}

}  // namespace clrprobe
