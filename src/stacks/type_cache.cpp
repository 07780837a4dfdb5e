#include "stacks/type_cache.h"

#include "symbols/runtime_helpers.h"

namespace clrprobe {

CachedType TypeCache::unknown() {
  return {.frame = table_.intern(Frame{.name = "[unknown type]", .kind = FrameKind::Type})};
}

void TypeCache::read(uint64_t handle, Entry& entry) {
  const auto type = symbolizer_.type_of(handle);
  entry.last_read = type && !type->transient ? Moment{monotonic_ns()} : reuse_.now();
  // Nothing has taken the place of a type that is gone.
  if (!type && entry.type.known) return;
  const CachedType found =
      type ? CachedType{table_.intern(Frame{.name = type->name, .kind = FrameKind::Type}), true,
                        type->base_size, type->component_size, type->is_continuation}
           : unknown();
  if (found.frame != entry.type.frame || entry.first_read_ns == 0) {
    if (entry.type.known) reuse_.note_replacement();
    entry.first_read_ns = entry.last_read.time_ns;
  }
  entry.type = found;
  entry.is_permanent = type && !type->transient;
  has_met_transient_ |= type && type->transient;
}

CachedType TypeCache::at(uint64_t handle, const Sample& sample) {
  constexpr size_t max_types = 100'000;
  if (types_.size() == max_types) types_.clear();
  Entry& entry = types_[handle];
  if (!entry.is_permanent && sample.time_ns >= entry.last_read.time_ns) read(handle, entry);
  const bool has_stayed = reuse_.is_calm_since(sample.time_ns) &&
                          (entry.first_read_ns < sample.time_ns || !entry.last_read.collections);
  if (entry.is_permanent || !entry.type.known || has_stayed ||
      reuse_.rules_out_collection(Moment::of(sample), entry.last_read))
    return entry.type;
  return {.frame = table_.intern(Frame{.name = "[replaced type]", .kind = FrameKind::Type})};
}

StackId TypeCache::push(StackId allocator, const CachedType& type) {
  for (StackId at = allocator; type.is_continuation && at != empty_stack; at = table_.caller(at)) {
    const Frame& frame = table_.frame(table_.leaf(at));
    if (!frame.is_in(Stacks::Physical)) continue;
    if (frame.kind == FrameKind::Marker) break;
    if (!is_managed(frame.kind) || is_runtime_helper(frame)) continue;
    return table_.push(allocator, table_.intern(Frame{frame.name + ".{continuation}", FrameKind::Type}));
  }
  return table_.push(allocator, type.frame);
}

}  // namespace clrprobe
