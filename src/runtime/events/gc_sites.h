#pragma once

#include <memory>
#include <optional>
#include <vector>

#include <array>
#include "runtime/events/site.h"
#include "runtime/runtime.h"

namespace clrprobe {

// The GC fires its events through the virtual methods of one object, IGCToCLREventSink, and tests its own
// copy of the enabled level and keywords first (gc/gceventstatus.h).
struct GcSites {
  // Null where the GC is part of the runtime's own file.
  std::unique_ptr<ElfModule> standalone;
  // The entries of the sink's methods, in the runtime's file.
  std::vector<uint64_t> sink_methods;
  // GCEventStatus::enabledLevels in the process; the keywords follow 8 bytes on. 2.1 tests it for few events.
  std::optional<uint64_t> enabled_levels;
  // Run once as each collection starts, with the fields Count, Depth, Reason and Concurrent.
  std::vector<EventSite> starts;
  // Run once on the thread that asks for a collection.
  std::vector<EventSite> triggers;

  bool is_fired_by_sink(const RuntimeEvent& event) const;
};

// What is not recognised is left empty.
GcSites find_gc_sites(const Runtime& runtime);

// From the count of collections, which gc_mechanisms begins with, to its flag for a background one.
inline constexpr uint64_t settings_concurrent = 0x1c;

// Where the workstation and the server GC count their collections; the idle one's count stays 0. Zeros for
// what is not recognised.
std::array<uint64_t, 2> find_collection_counters(const Runtime& runtime);

}  // namespace clrprobe
