#include "stacks/reuse.h"

#include <fmt/format.h>

#include "base/clock.h"
#include "base/text.h"
#include "bpf/shared.h"
#include "kernel/traced_fetch.h"
#include "runtime/events/gc_sites.h"
#include "runtime/naming/managed_state.h"

namespace clrprobe {
namespace {

static_assert(offsetof(GcSettings, is_background) == settings_concurrent);

size_t identity_of(uint64_t method, const Frame& frame) {
  return std::hash<std::string>()(frame.name) ^ method;
}

// The descriptor has it from .NET 10 on, which saves a search of the runtime's code.
std::optional<Fetch> described_finalizer_context(const RuntimeMemory& runtime) {
  const RuntimeLayout& layout = runtime.layout;
  const uint64_t locals =
      runtime.pointer(runtime.pointer(layout.finalizer_thread_variable), layout.thread_locals);
  if (locals == 0 || layout.locals_alloc_context == RuntimeLayout::absent) return std::nullopt;
  return Fetch::constant(locals + layout.locals_alloc_context);
}

std::optional<Fetch> finalizer_context_of(const Target& target) {
  const ManagedState* state = target.symbolizer().structures();
  if (!state) return std::nullopt;
  const auto described = described_finalizer_context(state->runtime);
  return described ? described : fetch_of_allocation_context(target.runtime());
}

// How many collections can have ended in between, and had their finalizers run.
uint64_t most_finalized_collections(const Moment& sampled, const Moment& read) {
  if (read.finalizer_naps != 0 && read.finalizer_naps == sampled.finalizer_naps) return 0;
  if (!sampled.collections || !read.collections) return UINT64_MAX;
  // A background collection that was under way is one of them, given time to end.
  constexpr uint64_t too_short_ns = 2 * ns_per_ms;
  const uint64_t begun = *read.collections - *sampled.collections;
  return sampled.no_background_gc || read.time_ns < sampled.time_ns + too_short_ns ? begun : begun + 1;
}

}  // namespace

CollectorSigns collector_signs_of(const Target& target) {
  return {target.collection_counters(), target.finalizer_thread(),
          finalizer_context_of(target).value_or(Fetch::constant(0))};
}

ReuseWatch::ReuseWatch(const Target& target, uint64_t finalizer_context)
    : target_(target), finalizer_context_(finalizer_context) {
  for (const CompiledBody& body : target.symbolizer().freeable_bodies())
    older_code_[body.start] = identity_of(body.method, body.frame);
}

bool ReuseWatch::is_older_than_samples(const ResolvedCode& code) const {
  const auto older = older_code_.find(code.start);
  return older != older_code_.end() && older->second == identity_of(code.method, code.frame);
}

uint32_t ReuseWatch::finalizer_naps() const {
  const std::string status =
      target_.process().read_proc_file(fmt::format("task/{}/status", target_.finalizer_thread()));
  if (!status_field(status, "State").starts_with('S')) return 0;
  return parse_unsigned(status_field(status, "voluntary_ctxt_switches")).value_or(0);
}

Moment ReuseWatch::now() const {
  return {monotonic_ns(), target_.collections_so_far(), finalizer_naps()};
}

bool ReuseWatch::rules_out_collection(const Moment& sampled, const Moment& read) const {
  return most_finalized_collections(sampled, read) < 2;
}

bool ReuseWatch::rules_out_unloading(const Moment& sampled, const Moment& read) const {
  return most_finalized_collections(sampled, read) == 0;
}

bool ReuseWatch::rules_out_freed_dynamic_method(uint64_t sampled_finalizer_work) const {
  const auto context = target_.process().read<AllocationContext>(finalizer_context_);
  return context && finalizer_work_of(&*context) == sampled_finalizer_work;
}

bool ReuseWatch::is_calm_since(uint64_t time_ns) const {
  return replaced_ns_ == 0 || replaced_ns_ + ns_per_second < time_ns;
}

}  // namespace clrprobe
