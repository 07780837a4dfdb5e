#include "record/overview/overview_kinds.h"

#include "record/cpu/cpu_recorder.h"
#include "record/events/exception_recorder.h"
#include "record/events/gc_recorder.h"
#include "record/leaks/leak_recorder.h"
#include "record/leaks/native_recorder.h"
#include "record/overview/vitals_recorder.h"
#include "record/waits/lock_recorder.h"
#include "record/waits/waits_recorder.h"

namespace clrprobe {
namespace {

// Of the budget. The rest is for the sampling clock and for GC pauses.
constexpr double part_for_alloc = 0.45;
constexpr double part_for_malloc = 0.2;
constexpr double part_for_each_event = 0.125;
// What a throw or one end of a wait costs the target, with its logical stack.
constexpr double event_sample_seconds = 6e-6;
constexpr uint64_t overview_hertz = 99;

void add_pause(Overview& overview, const GcPause& pause) {
  overview.pauses.add_pause(pause.duration_ns);
  for (const Collection& collection : pause.collections) {
    overview.pauses.add_collection(collection.generation);
    overview.induced_collections += collection.reason.starts_with("Induced");
    overview.large_object_collections += collection.reason == "AllocLarge";
  }
}

std::optional<Part> part_of(const Recorded& recorded) {
  switch (recorded.channel) {
    case CHANNEL_CPU:
      return Part::Cpu;
    case CHANNEL_ALLOC:
      return recorded.profile.info.kind == ProfileKind::Leaks ? Part::Leaks : Part::Alloc;
    case CHANNEL_NATIVE:
      return Part::NativeLeaks;
    case CHANNEL_EXCEPTIONS:
      return Part::Exceptions;
    case CHANNEL_LOCKS:
      return Part::Locks;
    case CHANNEL_WAITS:
      return Part::Waits;
    case CHANNEL_GC:
      return Part::InducedCollections;
    default:
      return std::nullopt;
  }
}

}  // namespace

std::vector<Kind> overview_kinds(Overview& overview, double seconds, std::optional<double> budget) {
  const auto sampled = [&](double part) {
    return AllocOptions{
        .takes_every_hit = !budget, .budget = budget.value_or(1) * part, .duration_seconds = seconds};
  };
  // In a storm these stop early, and are exact for the time that they ran.
  const auto counted = [&](Kind kind) {
    if (budget)
      kind.max_samples =
          static_cast<uint64_t>(*budget * part_for_each_event * seconds / event_sample_seconds) + 1;
    return kind;
  };
  // They start in this order, and the costliest probes must not wait for the others to be attached.
  std::vector<Kind> kinds = {
      waits_kind(false),
      cpu_kind(overview_hertz, StackView::Time),
      gc_kind(StackView::Cause, [&overview](const GcPause& pause) { add_pause(overview, pause); }),
      counted(exceptions_kind(StackView::Cause)),
      counted(locks_kind(StackView::Cause)),
      vitals_kind(overview),
      alloc_and_leaks_kind(sampled(part_for_alloc)),
      native_leaks_kind(sampled(part_for_malloc))};
  for (Kind& kind : kinds) kind.wants_logical_stacks = true;
  return kinds;
}

void add_parts(Overview& overview, std::vector<Recorded> recorded) {
  for (Recorded& each : recorded) {
    if (const auto part = part_of(each)) {
      overview.parts[*part] = std::move(each.profile);
      continue;
    }
    overview.info = each.profile.info;
    overview.info.notes = std::move(each.warnings);
  }
}

}  // namespace clrprobe
