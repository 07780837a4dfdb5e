#include "stacks/logical/async_types.h"

#include <algorithm>
#include <array>

#include "runtime/naming/fields.h"
#include "symbols/managed_names.h"

namespace clrprobe {
namespace {

using Sort = AsyncType::Sort;

constexpr std::string_view tasks_namespace = "System.Threading.Tasks";
constexpr std::string_view compiler_namespace = "System.Runtime.CompilerServices";
constexpr std::string_view task_continuation = "m_continuationObject";
// ManualResetValueTaskSourceCore<T> begins with _continuation and _continuationState, whatever T is.
constexpr uint16_t source_continuation_state = 8;

struct PlainHop {
  std::string_view name_space;
  std::string_view name;
  Sort sort;
  std::string_view next;
  std::string_view detour = {};
  std::string_view state = {};
  uint16_t flags = 0;
};

constexpr std::array plain_hops = {
    PlainHop{tasks_namespace, "Task", Sort::Task, task_continuation},
    PlainHop{tasks_namespace, "AwaitTaskContinuation", Sort::Link, "m_action"},
    PlainHop{tasks_namespace, "ContinueWithTaskContinuation", Sort::Link, "m_task"},
    PlainHop{compiler_namespace, "ContinuationWrapper", Sort::Link, "_continuation"},
    PlainHop{compiler_namespace, "RuntimeAsyncTaskContinuation", Sort::Link, "RuntimeAsyncTask"},
    PlainHop{compiler_namespace,
             "RuntimeAsyncTask`1",
             Sort::RuntimeAsyncTask,
             task_continuation,
             "m_stateObject",
             {},
             HOP_DETOUR_IS_LIST},
    PlainHop{"System", "Delegate", Sort::Link, "_target"},
    // Of several awaiters, the first has usually started the work.
    PlainHop{"System.Collections.Generic", "List`1", Sort::Link, "_items"},
    PlainHop{"System.Threading", "ManualResetEventSlim", Sort::BlockedThread, {}},
    PlainHop{"Microsoft.AspNetCore.Server.Kestrel.Core.Internal.Http",
             "HttpProtocol",
             Sort::Protocol,
             "_endpoint",
             {},
             "<Method>k__BackingField"},
    PlainHop{"Microsoft.AspNetCore.Http", "Endpoint", Sort::Endpoint, {}},
    PlainHop{"Microsoft.AspNetCore.Routing", "RouteEndpoint", Sort::Endpoint,
             "<RoutePattern>k__BackingField"},
    PlainHop{"Microsoft.AspNetCore.Routing.Patterns",
             "RoutePattern",
             Sort::Pattern,
             "<RawText>k__BackingField",
             {},
             {},
             HOP_NEXT_IS_ROUTE},
};

AsyncType read_plain_hop(ManagedState& state, uint64_t table, const PlainHop& hop) {
  bool has_all = true;
  const auto offset = [&](std::string_view field) -> uint16_t {
    const uint16_t found = field.empty() ? 0 : short_field_offset(state, table, field);
    has_all &= field.empty() || found != 0;
    return found;
  };
  const HopRule rule{offset(hop.next), offset(hop.detour), offset(hop.state), hop.flags};
  return has_all ? AsyncType{hop.sort, rule} : AsyncType();
}

uint16_t offset_within(uint16_t outer, uint32_t inner) {
  return outer != 0 && outer + inner < NO_FIELD ? outer + inner : 0;
}

}  // namespace

uint16_t short_field_offset(ManagedState& state, uint64_t table, std::string_view name) {
  const uint32_t offset = instance_field_offset(state, table, name).value_or(0);
  return offset < NO_FIELD ? offset : 0;
}

bool is_struct(ManagedState& state, uint64_t table) {
  const RuntimeMemory& runtime = state.runtime;
  return runtime.pointer(table, runtime.layout.type_parent) !=
         runtime.pointer(state.string_table, runtime.layout.type_parent);
}

bool is_request_loop(std::string_view method_name) {
  return method_name.starts_with(
             "Microsoft.AspNetCore.Server.Kestrel.Core.Internal.Http.HttpProtocol.ProcessRequests") &&
         !method_name.ends_with('}');
}

AsyncType AsyncTypes::of(uint64_t table, size_t depth) {
  constexpr size_t max_known = 100'000;
  if (const auto known = known_.find(table); known != known_.end()) return known->second;
  const AsyncType type = depth < max_inheritance_depth ? read(table, depth) : AsyncType();
  if (known_.size() == max_known) known_.clear();
  if (type.sort != Sort::Collectible) known_[table] = type;
  return type;
}

void AsyncTypes::forget_plain_types() {
  std::erase_if(known_, [](const auto& each) { return each.second.sort == AsyncType().sort; });
  known_.rehash(0);
}

AsyncType AsyncTypes::read_box(ManagedState& state, uint64_t table, uint64_t machine, uint16_t next,
                               size_t depth) {
  const uint16_t offset = short_field_offset(state, table, "StateMachine");
  if (offset == 0 || next == 0) return {};
  const AsyncType inner = of(machine, depth + 1);
  if (inner.sort != Sort::Machine || !is_struct(state, machine))
    return {Sort::Box, {.next = next, .detour = offset}};
  const auto in_box = [&](uint16_t field) {
    return field == 0 ? uint16_t{0} : offset_within(offset, field - boxed_header_bytes);
  };
  if (inner.rule.next != 0) next = in_box(inner.rule.next);
  return {Sort::Box, {.next = next, .state = in_box(inner.rule.state)}, inner.machine, offset};
}

AsyncType AsyncTypes::read(uint64_t table, size_t depth) {
  constexpr size_t max_modules = 4096;
  constexpr uint16_t first_element = 16;
  ManagedState& state = *symbolizer_.structures();
  const RuntimeMemory& runtime = state.runtime;
  const uint64_t object_type = runtime.pointer(state.string_table, runtime.layout.type_parent);
  if (table == object_type) return {Sort::Sentinel};
  const auto shape = canonical_table(runtime, table) != 0 ? read_type(runtime, table) : std::nullopt;
  if (!shape) return {};
  if (shape->collectible) return {Sort::Collectible};
  if (shape->kind == TypeShape::Kind::Array && shape->rank == 0 && shape->element == object_type)
    return {Sort::Link, {.next = first_element}};
  const auto metadata =
      shape->kind == TypeShape::Kind::Defined ? state.modules.metadata_of(shape->module) : nullptr;
  const auto definition = metadata ? metadata->type(shape->rid) : std::nullopt;
  if (!definition) return {};
  if (modules_.size() < max_modules) modules_.insert(shape->module);

  const std::string& name = definition->names.back();
  const auto* const plain = std::ranges::find_if(plain_hops, [&](const PlainHop& hop) {
    return hop.name == name && hop.name_space == definition->name_space;
  });
  if (plain != plain_hops.end()) return read_plain_hop(state, table, *plain);
  const auto offset = [&](std::string_view field) { return short_field_offset(state, table, field); };
  if (definition->name_space == compiler_namespace && !shape->arguments.empty()) {
    if (name == "AsyncStateMachineBox`1")
      return read_box(state, table, shape->arguments.back(), offset(task_continuation), depth);
    if (name == "StateMachineBox`1")
      return read_box(state, table, shape->arguments.back(),
                      offset_within(offset("_valueTaskSource"), source_continuation_state), depth);
  }
  if (name.starts_with('<') && offset(builder_field) != 0) {
    // An iterator's consumer awaits its promise, and the request loop leads to its protocol.
    const bool is_loop = name.starts_with("<ProcessRequests") && definition->names.front() == "HttpProtocol";
    const uint16_t next = is_loop
                              ? offset(machine_this_field)
                              : offset_within(offset("<>v__promiseOfValueOrEnd"), source_continuation_state);
    return {
        Sort::Machine, {.next = next, .state = offset(machine_state_field)}, canonical_table(runtime, table)};
  }
  AsyncType inherited = of(runtime.pointer(table, runtime.layout.type_parent), depth + 1);
  inherited.is_inherited = true;
  return inherited.sort == Sort::Sentinel ? AsyncType() : inherited;
}

}  // namespace clrprobe
