#include "agent/agent_kinds.h"

#include <map>

#include "record/cpu/cpu_recorder.h"
#include "record/events/exception_recorder.h"
#include "record/events/gc_recorder.h"
#include "record/leaks/leak_recorder.h"
#include "record/waits/lock_recorder.h"
#include "record/waits/offcpu_recorder.h"

namespace clrprobe {

std::vector<Kind> agent_kinds(const std::set<ProfileKind>& wanted, std::optional<double> budget,
                              uint64_t hertz) {
  std::map<ProfileKind, double> weights{{ProfileKind::Cpu, 5},         {ProfileKind::Alloc, 50},
                                        {ProfileKind::Exceptions, 15}, {ProfileKind::Locks, 15},
                                        {ProfileKind::Gc, 15},         {ProfileKind::OffCpu, 40}};
  // Leaks are what survives of the sampled allocations.
  const bool follows_objects = wanted.contains(ProfileKind::Leaks);
  std::erase_if(weights, [&](const auto& each) {
    return !wanted.contains(each.first) && !(follows_objects && each.first == ProfileKind::Alloc);
  });
  double all_weights = 0;
  for (const auto& [kind, weight] : weights) all_weights += weight;
  const auto part_for = [&](ProfileKind kind) {
    return budget ? std::optional(*budget * weights.at(kind) / all_weights) : std::nullopt;
  };

  // They start in this order, and the costliest probes must not wait for the others to be attached.
  std::vector<Kind> kinds;
  if (weights.contains(ProfileKind::Cpu)) kinds.push_back(cpu_kind(hertz, StackView::Time));
  if (weights.contains(ProfileKind::Gc)) kinds.push_back(gc_pauses_kind(part_for(ProfileKind::Gc)));
  if (weights.contains(ProfileKind::Exceptions))
    kinds.push_back(exceptions_kind(StackView::Cause, false, part_for(ProfileKind::Exceptions)));
  if (weights.contains(ProfileKind::Locks))
    kinds.push_back(locks_kind(StackView::Cause, part_for(ProfileKind::Locks)));
  if (weights.contains(ProfileKind::OffCpu))
    kinds.push_back(offcpu_kind({.budget = part_for(ProfileKind::OffCpu)}));
  if (weights.contains(ProfileKind::Alloc)) {
    const AllocOptions options{.route = budget ? RouteChoice::Both : RouteChoice::TickElseHeap,
                               .takes_every_hit = !budget,
                               .budget = part_for(ProfileKind::Alloc)};
    kinds.push_back(follows_objects ? alloc_and_leaks_kind(options) : alloc_kind(options));
  }
  for (Kind& kind : kinds) kind.wants_logical_stacks = true;
  return kinds;
}

}  // namespace clrprobe
