#pragma once

#include <map>
#include <string>

#include "runtime/events/catalogue.h"
#include "runtime/events/gc_sites.h"

namespace clrprobe {

// What the runtime tests before it calls FireEtXplat<Event>.
enum class Gate : uint8_t {
  None,
  Provider,   // The provider's level and keywords, which a session or EnableEventLog=1 sets.
  Collector,  // The GC's copy of them.
  EventLog,   // Only EnableEventLog=1 at the start opens it, or clrprobe knows no keywords that would.
};

// Says which gate an event is behind, and reads off the target's memory whether it is open.
class EventGates {
 public:
  EventGates(const Runtime& runtime, const GcSites& gc);

  Gate gate_of(const RuntimeEvent& event) const;
  bool is_open(const RuntimeEvent& event) const;
  // Whether the gate is open only for as long as some session wants the event.
  bool follows_sessions(const RuntimeEvent& event) const;

 private:
  bool has_event_log() const;

  const Runtime& runtime_;
  const GcSites& gc_;
  std::map<std::string, uint64_t> contexts_;  // By provider; addresses in the process.
};

}  // namespace clrprobe
