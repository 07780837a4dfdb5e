#pragma once

#include <functional>
#include <string>
#include <vector>

#include "runtime/events/diagnostics_protocol.h"
#include "runtime/events/gates.h"

namespace clrprobe {

enum class EventState : uint8_t {
  Fires,        // FireEtXplat<Event> runs now.
  AheadOfGate,  // It does not, but a site ahead of its gate sees each occurrence.
  Gated,        // A session would open its gate.
  NeedsEventLog,
  RundownOnly,  // Fires only when a session asks for a rundown, which clrprobe never does.
  Unused,
};

struct EventRoute {
  const RuntimeEvent* event = nullptr;
  EventState state = EventState::Unused;

  bool can_be_traced_now() const { return state == EventState::Fires || state == EventState::AheadOfGate; }
};

// A runtime's events, and the way to each of them.
class EventIndex {
 public:
  // Throws if the runtime was built without LTTng's tracepoints.
  explicit EventIndex(const Runtime& runtime);
  EventIndex(const EventIndex&) = delete;
  EventIndex& operator=(const EventIndex&) = delete;
  ~EventIndex() = default;

  const Runtime& runtime() const { return runtime_; }
  const EventCatalogue& catalogue() const { return catalogue_; }
  const EventGates& gates() const { return gates_; }

  std::vector<EventRoute> routes(const std::function<bool(const RuntimeEvent&)>& is_wanted) const;
  // Those that match a pattern with * and ?: by name, by name without its version, or as provider:name.
  // Letter case is ignored. Throws, with names that are near, if a pattern matches nothing.
  std::vector<EventRoute> routes_matching(const std::vector<std::string>& patterns) const;
  // For an event that is AheadOfGate.
  std::vector<EventSite> sites_ahead_of_gate(const RuntimeEvent& event) const;

  // From 10 the runtime fires no GCAllocationTick while anyone listens to AllocationSampled.
  bool is_displaced(const RuntimeEvent& event) const;

 private:
  EventState state_of(const RuntimeEvent& event) const;
  bool is_superseded(const RuntimeEvent& event) const;

  const Runtime& runtime_;
  const EventCatalogue& catalogue_;
  GcSites gc_;
  EventGates gates_;
};

// The probes for a choice of events, and the session that must be open for them to fire.
struct EventPlan {
  struct Probe {
    const RuntimeEvent* event;
    EventSite site;
    bool is_ahead_of_gate = false;
  };

  std::vector<Probe> probes;
  ProviderFilters session;  // Empty if none is needed.
};

struct PlanOptions {
  bool enable_events = false;
  bool may_be_empty = false;
};

// Says on stderr which events are left out and why. Throws if that leaves none.
EventPlan plan_events(const EventIndex& index, const std::vector<EventRoute>& routes, PlanOptions options);

}  // namespace clrprobe
