#include "tracing/type_cache.h"

#include <limits>

#include "base/clock.h"
#include "symbols/runtime_helpers.h"

namespace clrprobe {

CachedType TypeCache::unknown() {
  return {.frame = profile_.intern(Frame{.name = "[unknown type]", .kind = FrameKind::Type})};
}

CachedType TypeCache::at(uint64_t handle, uint64_t time_ns) {
  constexpr size_t max_types = 100'000;
  if (types_.size() == max_types) types_.clear();
  const auto [found, is_new] = types_.try_emplace(handle);
  Entry& entry = found->second;
  if (time_ns < entry.valid_until_ns) return entry.type;

  entry.valid_until_ns = monotonic_ns();
  if (const auto type = symbolizer_.type_of(handle)) {
    entry.type = {profile_.intern(Frame{.name = type->name, .kind = FrameKind::Type}), true, type->base_size,
                  type->component_size, type->is_continuation};
    if (!type->transient) entry.valid_until_ns = std::numeric_limits<uint64_t>::max();
  } else if (is_new) {
    entry.type = unknown();
  }
  return entry.type;
}

StackId TypeCache::push(StackId allocator, const CachedType& type) {
  for (StackId at = allocator; type.is_continuation && at != empty_stack; at = profile_.caller(at)) {
    const Frame& frame = profile_.frame(profile_.leaf(at));
    if (frame.kind == FrameKind::Marker) break;
    if (!is_managed(frame.kind) || is_runtime_helper(frame)) continue;
    return profile_.push(allocator, profile_.intern(Frame{frame.name + ".{continuation}", FrameKind::Type}));
  }
  return profile_.push(allocator, type.frame);
}

}  // namespace clrprobe
