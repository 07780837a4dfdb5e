#include "stacks/code_cache.h"

#include <algorithm>
#include <array>

#include "base/clock.h"
#include "symbols/runtime_helpers.h"

namespace clrprobe {
namespace {

constexpr size_t max_cached_addresses = 200'000;
constexpr uint64_t transient_idle_ns = 60 * ns_per_ms;

}  // namespace

CachedCode CodeCache::replaced() {
  return {.frame = table_.intern(Frame{.name = "[replaced code]", .kind = FrameKind::Dynamic}),
          .kind = FrameKind::Dynamic,
          .generated = true,
          .transient = true};
}

CachedCode CodeCache::witnessed(uint64_t frame) {
  const CodeWitnesses::Record* record = walker_.witnesses().find(witness_of(frame));
  CachedCode code = record && record->code.contains(frame) ? intern(record->code.at(frame)) : replaced();
  code.transient = false;
  code.can_be_freed = true;
  return code;
}

CachedCode CodeCache::intern(const ResolvedCode& resolved) {
  // The walker found nothing of the kind there, or the frame would have a witness.
  if (!resolved.evidence.empty()) return replaced();
  return {.frame = table_.intern(resolved.frame),
          .kind = resolved.frame.kind,
          .generated = resolved.generated,
          .named = resolved.named,
          .funclet = resolved.funclet,
          // An unknown address may be code that is not published yet.
          .transient = resolved.transient || resolved.frame.kind == FrameKind::Marker,
          .is_helper = is_runtime_helper(resolved.frame),
          .method = resolved.method};
}

CachedCode CodeCache::at(uint64_t frame, uint64_t time_ns) {
  if (const auto known = permanent_.find(frame); known != permanent_.end()) return known->second;
  if (const auto known = transient_.find(frame); known != transient_.end())
    return recheck(frame, known->second, time_ns);

  const uint64_t now_ns = monotonic_ns();
  const bool has_witness = witness_of(frame) != 0;
  const ResolvedCode resolved = has_witness ? ResolvedCode() : symbolizer_.code_at(code_address_of(frame));
  const CachedCode code = has_witness ? witnessed(frame) : intern(resolved);
  if (code.transient) {
    transient_[frame] = {.code = code, .start = resolved.start, .checked_ns = now_ns};
  } else {
    if (permanent_.size() == max_cached_addresses) permanent_.clear();
    permanent_[frame] = code;
  }
  return code;
}

CachedCode CodeCache::recheck(uint64_t frame, TransientCode& known, uint64_t time_ns) {
  if (time_ns > known.checked_ns) {
    known.checked_ns = monotonic_ns();
    const ResolvedCode resolved = symbolizer_.code_at(code_address_of(frame));
    const CachedCode code = intern(resolved);
    // If nothing is there now, nothing has replaced the old code either.
    if (code.kind != FrameKind::Marker && (code.frame != known.code.frame || resolved.start != known.start)) {
      if (code.frame != known.code.frame && known.code.kind != FrameKind::Marker)
        known.replaced_before_ns = known.checked_ns;
      known.code = code;
      known.start = resolved.start;
      walker_.forget(frame);
    }
  }
  if (time_ns >= known.replaced_before_ns) return known.code;
  // Either method may have been running, and a wrong name is worse than none.
  return replaced();
}

void CodeCache::expire_idle(uint64_t now_ns) {
  std::erase_if(transient_, [&](const auto& entry) {
    if (entry.second.checked_ns + transient_idle_ns > now_ns) return false;
    walker_.forget(entry.first);
    return true;
  });
}

void CodeCache::clear() {
  for (const auto& [frame, known] : transient_) walker_.forget(frame);
  transient_.clear();
  permanent_.clear();
}

}  // namespace clrprobe
