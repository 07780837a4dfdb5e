#include "record/waits/pending_awaits.h"

#include <fmt/format.h>

#include "heap/snapshot.h"
#include "profile/wait_rows.h"
#include "record/waits/wait_names.h"

namespace clrprobe {
namespace {

constexpr size_t max_pending_awaits = 50'000;

bool is_async_method(const AsyncType& type) {
  return type.sort == AsyncType::Sort::Box || type.sort == AsyncType::Sort::RuntimeAsyncTask;
}

}  // namespace

PendingAwaits::PendingAwaits(Channel& channel, LogicalStacks& logical, ManagedState& state, const GcState& gc)
    : channel_(channel), logical_(logical), state_(state), gc_(gc), types_(state.runtime), objects_(state) {}

const std::vector<uint32_t>& PendingAwaits::awaiter_offsets(uint64_t machine) {
  const auto [entry, is_new] = awaiter_offsets_.try_emplace(machine);
  const DeclaredFields declared = is_new ? declared_fields(state_, machine) : DeclaredFields();
  for (const Field& field : declared.fields) {
    if (field.offset % 8 == 0 && declared.name_of(field).starts_with("<>u__"))
      entry->second.push_back(field.offset);
  }
  return entry->second;
}

// 0 if it is not suspended. A machine has a field for each type of awaiter, which it clears when it is
// resumed, and the framework's awaiters begin with their task or source.
uint64_t PendingAwaits::awaited_by(uint64_t object) {
  const RuntimeMemory& runtime = state_.runtime;
  AsyncTypes& types = logical_.code().types();
  AsyncType type = types.of(objects_.type_of(object));
  if (type.sort == AsyncType::Sort::RuntimeAsyncTask) {
    const uint64_t first = runtime.pointer(object, type.rule.detour);
    const uint64_t task = objects_.field(first, "Task");
    return task != 0 ? task : objects_.field(first, "Source");
  }
  if (type.rule.detour != 0) {
    object = runtime.pointer(object, type.rule.detour);
    type = types.of(objects_.type_of(object));
    type.machine_offset = boxed_header_bytes;
  }
  if (type.machine == 0 || runtime.field<int32_t>(object, type.rule.state) < 0) return 0;
  for (const uint32_t offset : awaiter_offsets(type.machine)) {
    const uint64_t awaited = runtime.pointer(object, type.machine_offset + offset);
    if (canonical_table(runtime, objects_.type_of(awaited)) != 0) return awaited;
  }
  return 0;
}

// Empty if it is of no interest.
StackId PendingAwaits::stack_of(uint64_t object, uint64_t awaited) {
  constexpr uint32_t completed_flags =
      0x1600000;  // Task.TaskStateFlags: faulted, canceled or ran to completion.
  const uint64_t awaited_type = objects_.type_of(awaited);
  const bool is_due = (objects_.field<uint32_t>(awaited, "m_stateFlags") & completed_flags) != 0;
  if (!is_due && is_async_method(logical_.code().types().of(awaited_type))) return empty_stack;

  StackTable& table = channel_.table();
  StackId stack = empty_stack;
  bool is_wanted = false;
  const Chain chain = logical_.reader().from(object);
  for (const Hop& hop : hops_of(chain)) {
    if (hop.object != object) awaiters_.insert(hop.object);
  }
  // It has no thread, and so no other view.
  for (const FrameId id : logical_.of_pending(chain).frames) {
    Frame frame = table.frame(id);
    is_wanted |= frame.kind == FrameKind::Application || frame.kind == FrameKind::Endpoint;
    frame.only_in.reset();
    stack = table.push(stack, table.intern(frame));
  }
  if (!is_wanted || waits_for_shutdown(table, stack)) return empty_stack;
  const std::string call =
      is_due ? std::string(queue_await)
             : awaited_call_of(
                   table, stack,
                   table.frame(channel_.types().at(awaited_type, {.time_ns = monotonic_ns()}).frame).name);
  return table.push(stack, table.intern(Frame{call, FrameKind::Type}));
}

// Returns whether it was read between two collections, or need not have been.
bool PendingAwaits::look_at(const GcRegion& region, ObjectWalker& walker, SeenByAddress& found) {
  constexpr int attempts = 3;
  const GcMoment listed = gc_.now();
  std::vector<uint64_t> methods;
  walker.walk(state_.runtime.memory, region, [&](const HeapObject& object) {
    while (is_async_.size() <= object.type)
      is_async_.push_back(is_async_method(logical_.code().types().of(types_[is_async_.size()].table)));
    if (is_async_[object.type]) methods.push_back(object.address);
  });
  for (const uint64_t object : methods) {
    for (int attempt = 0; attempt < attempts && found.size() < max_pending_awaits; ++attempt) {
      const GcMoment moment = gc_.wait_for_rest();
      if (region.is_young() && moment != listed) return false;
      const uint64_t awaited = awaited_by(object);
      const StackId stack = awaited != 0 ? stack_of(object, awaited) : empty_stack;
      if (stack == empty_stack) break;
      if (gc_.now() != moment || awaited_by(object) != awaited) continue;
      found[object] = {{stack, monotonic_ns()}, awaited, region.generation};
      break;
    }
  }
  return true;
}

std::vector<PendingAwait> PendingAwaits::look() {
  constexpr int young_attempts = 5;
  ObjectWalker walker(types_, young_attempts * most_bytes_to_read(channel_.target().process()));
  SeenByAddress found;
  GcMoment moment;
  std::vector<GcRegion> regions;
  bool has_young = false;
  for (int attempt = 0; attempt < young_attempts && !has_young; ++attempt) {
    found.clear();
    awaiters_.clear();
    moment = gc_.wait_for_rest();
    regions = gc_.regions();
    has_young = std::ranges::all_of(regions, [&](const GcRegion& region) {
      return !region.is_young() || (gc_.now() == moment && look_at(region, walker, found));
    });
  }
  if (!has_young)
    channel_.note(
        "collections came too fast to read the youngest objects, so some recent awaits are missing");
  for (const GcRegion& region : regions) {
    if (region.generation == 2 && !region.is_frozen) look_at(region, walker, found);
  }
  if (found.size() >= max_pending_awaits)
    channel_.note(fmt::format("only the first {} pending awaits are counted", max_pending_awaits));

  std::erase_if(found, [this](const auto& each) { return awaiters_.contains(each.first); });
  std::vector<PendingAwait> pending;
  for (auto& [object, now] : found) {
    const auto before = seen_.find(object);
    if (before != seen_.end() && before->second.stack == now.stack && before->second.awaited == now.awaited &&
        (moment == seen_at_ || before->second.generation > 0))
      now.first_seen_ns = before->second.first_seen_ns;
    pending.push_back(now);
  }
  seen_ = std::move(found);
  seen_at_ = moment;
  return pending;
}

}  // namespace clrprobe
