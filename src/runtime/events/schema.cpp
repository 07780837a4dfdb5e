#include "runtime/events/schema.h"

#include <algorithm>
#include <map>

#include "base/text.h"
#include "runtime/events/manifest.h"

namespace clrprobe {
namespace {

const ManifestRow* manifest_row(const RuntimeEvent& event) {
  const auto rows = manifest_of(event.provider);
  const auto row = std::ranges::find(rows, event.family(), &ManifestRow::family);
  return row == rows.end() ? nullptr : &*row;
}

FieldType field_type_named(std::string_view name) {
  using enum FieldType;
  static const std::map<std::string_view, FieldType> types = {
      {"u8", U8},         {"u16", U16},      {"u32", U32},       {"u64", U64},
      {"i32", I32},       {"bool", Boolean}, {"id", Identifier}, {"flags", Flags},
      {"double", Double}, {"text", Utf16},   {"guid", Guid}};
  return types.at(name);
}

struct Enumeration {
  std::string_view families;
  std::string_view field;
  std::string_view names;  // From 0 up.
};

// gc_reason in gc/gc.h, SUSPEND_REASON in vm/threadsuspend.h, and the manifest's value maps.
constexpr Enumeration enumerations[] = {
    {"GCStart GCTriggered GCGlobalHeapHistory", "Reason",
     "AllocSmall Induced LowMemory Empty AllocLarge OutOfSpaceSOH OutOfSpaceLOH InducedNotForced Stress "
     "InducedLowMemory InducedCompacting LowMemoryHost ProvisionalModeFullGC LowMemoryHostBlocking "
     "BackgroundTuningSOH BackgroundTuningLOH BackgroundStepping InducedAggressive"},
    {"GCStart", "Type", "Blocking Background Foreground"},
    {"GCSuspendEEBegin", "Reason",
     "Other GC AppDomainShutdown CodePitching Shutdown Debugger GCPrep DebuggerSweep Profiler"},
    {"GCAllocationTick AllocationSampled", "AllocationKind", "Small Large Pinned"},
    {"GCCreateSegment", "Type", "SmallObjectHeap LargeObjectHeap ReadOnlyHeap PinnedObjectHeap"},
    {"ContentionStart ContentionStop", "ContentionFlags", "Managed Native"},
    {"ThreadPoolWorkerThreadAdjustmentAdjustment", "Reason",
     "Warmup Initializing RandomMove ClimbingMove ChangePoint Stabilizing Starvation ThreadTimedOut "
     "CooperativeBlocking"},
};

}  // namespace

std::vector<EventField> event_fields(const RuntimeEvent& event) {
  std::vector<EventField> fields;
  const ManifestRow* row = manifest_row(event);
  if (!row) return fields;
  for (const std::string_view word : split(row->fields, ' ')) {
    if (const size_t colon = word.find(':'); colon != std::string_view::npos) {
      fields.push_back({word.substr(0, colon), field_type_named(word.substr(colon + 1))});
    } else if (word.back() - '0' > event.version()) {
      break;
    }
  }
  return fields;
}

std::optional<EventFilter> event_filter(const RuntimeEvent& event) {
  const ManifestRow* row = manifest_row(event);
  if (!row) return std::nullopt;
  return EventFilter{row->keywords, row->level};
}

std::string_view enumerator_name(std::string_view family, std::string_view field, uint64_t value) {
  for (const Enumeration& enumeration : enumerations) {
    if (enumeration.field != field || std::ranges::count(split(enumeration.families, ' '), family) == 0)
      continue;
    const auto names = split(enumeration.names, ' ');
    return value < names.size() ? names[value] : "";
  }
  return {};
}

}  // namespace clrprobe
