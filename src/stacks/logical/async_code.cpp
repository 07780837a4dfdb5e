#include "stacks/logical/async_code.h"

#include "arch/code_shapes.h"
#include "base/clock.h"
#include "runtime/naming/fields.h"
#include "symbols/managed_names.h"

namespace clrprobe {
namespace {

constexpr size_t max_known_methods = 100'000;

bool may_have_anchors(const AsyncType& type) {
  using enum AsyncType::Sort;
  return !type.is_inherited && (type.sort == Machine || type.sort == Task || type.sort == RuntimeAsyncTask ||
                                type.sort == Protocol);
}

}  // namespace

void AsyncCode::teach_all() {
  constexpr size_t max_bodies = 200'000;
  const uint64_t deadline_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID) + 500 * ns_per_ms;
  const auto pages = symbolizer_.keep_pages();
  ManagedState& state = *symbolizer_.structures_for_listing();
  const auto teach = [&](bool (*is_wanted)(const CodeRange&)) {
    if (clock_ns(CLOCK_THREAD_CPUTIME_ID) > deadline_ns) return;
    const std::vector<CodeBody> bodies = state.code.methods(max_bodies, is_wanted);
    // The newest code is the likeliest to run.
    for (size_t i = bodies.size();
         i-- > 0 && (i % 64 != 0 || clock_ns(CLOCK_THREAD_CPUTIME_ID) < deadline_ns);) {
      const uint64_t table =
          read_method(symbolizer_.structures()->runtime, bodies[i].method).value_or(MethodShape()).type;
      const AsyncType type = types_.of(table);
      if (type.leads_on() && !type.is_inherited) table_.add(table, type.rule);
      if (may_have_anchors(type) && method_at(bodies[i].method).kind != ANCHOR_NONE)
        anchor_at(bodies[i].start);
    }
  };
  teach([](const CodeRange& range) { return !range.collectible && range.kind == CodeRange::Kind::JitHeap; });
  teach([](const CodeRange& range) {
    return !range.collectible && range.kind == CodeRange::Kind::Precompiled;
  });
  types_.forget_plain_types();
}

AsyncMethod AsyncCode::method_at(uint64_t method_desc) {
  if (methods_.size() == max_known_methods) methods_.clear();
  const auto [entry, is_new] = methods_.try_emplace(method_desc);
  return is_new ? entry->second = read_async_method(method_desc) : entry->second;
}

AsyncMethod AsyncCode::read_async_method(uint64_t method_desc) {
  ManagedState& state = *symbolizer_.structures();
  const MethodShape shape = read_method(state.runtime, method_desc).value_or(MethodShape());
  AsyncMethod method{.desc = method_desc, .type = shape.type, .rid = shape.rid};
  const AsyncType type = types_.of(shape.type);
  const auto owner = may_have_anchors(type) ? read_type(state.runtime, shape.type) : std::nullopt;
  const auto metadata = owner ? state.modules.metadata_of(owner->module) : nullptr;
  if (!owner || !metadata) return method;

  const std::string name = metadata->method_name(owner->rid, shape.rid).value_or("");
  if (type.sort == AsyncType::Sort::Task && name == "ExecuteWithThreadLocal") method.kind = ANCHOR_TASK;
  if (type.sort == AsyncType::Sort::RuntimeAsyncTask && name.ends_with("DispatchContinuations"))
    method.kind = ANCHOR_DISPATCHER;
  // With runtime-async it has no state machine.
  if (type.sort == AsyncType::Sort::Protocol && name.starts_with("ProcessRequests"))
    method.kind = ANCHOR_REQUEST_LOOP;
  if (type.sort != AsyncType::Sort::Machine || name != "MoveNext") return method;

  method.is_machine = true;
  method.type = type.machine;
  // Every builder of the framework but that of async void begins with the box.
  method.field = short_field_offset(state, shape.type, builder_field);
  method.kind = ANCHOR_CLASS_MACHINE;
  if (!is_struct(state, shape.type)) return method;
  method.kind = type.rule.next != 0 ? ANCHOR_REQUEST_LOOP : ANCHOR_STRUCT_MACHINE;
  method.field = (type.rule.next != 0 ? type.rule.next : method.field) - boxed_header_bytes;
  return method;
}

// Each of these methods has a handler, so the JIT keeps `this` in the frame.
std::optional<Anchor> AsyncCode::read_anchor(const CodeBody& body, const AsyncMethod& method) {
  constexpr size_t prologue_bytes = 192;
  constexpr size_t max_body_bytes = 256 << 10;
  constexpr int32_t finished_state = -2;
  ManagedState& state = *symbolizer_.structures();
  if (body.size > max_body_bytes) return std::nullopt;
  const auto decode = [&](uint64_t size) {
    return decode_steps(state.runtime.memory.read_bytes(body.start, std::min(size, body.size)), body.start);
  };
  const auto at_entry = symbolizer_.rule_at({body.start});
  // A body for on-stack replacement goes on in the frame of another, so it has no prologue to tell.
  const bool has_prologue = at_entry && *at_entry == UnwindRule();
  std::optional<FilledSlot> slot;
  if (has_prologue)
    slot = method.kind == ANCHOR_DISPATCHER ? linked_record_slot(decode(body.size))
                                            : first_argument_slot(decode(prologue_bytes));
  if (!slot && method.is_machine) {
    const int64_t field =
        types_.of(method.type).rule.state - (is_struct(state, method.type) ? boxed_header_bytes : 0);
    if (const auto offset = slot_of_object_given(decode(body.size), field, finished_state))
      slot = {*offset, body.start};
  }
  if (!slot || slot->filled_at >= body.start + body.size) return std::nullopt;
  return Anchor{static_cast<uint32_t>(slot->filled_at),
                static_cast<uint32_t>(body.start + body.size - slot->filled_at),
                static_cast<int32_t>(slot->offset), method.field, static_cast<uint16_t>(method.kind)};
}

std::optional<Anchor> AsyncCode::anchor_at(uint64_t address) {
  const auto body = symbolizer_.structures()->code.body_at(address);
  if (!body || body->collectible || body->method == 0) return std::nullopt;
  const AsyncMethod method = method_at(body->method);
  if (method.kind == ANCHOR_NONE) return std::nullopt;
  if (anchors_.size() == max_known_methods) anchors_.clear();
  const auto [entry, is_new] = anchors_.try_emplace(body->start);
  std::optional<Anchor>& anchor = entry->second;
  if (is_new) anchor = read_anchor(*body, method);
  if (!anchor) return std::nullopt;
  const uint64_t begin = body->start + (anchor->begin - static_cast<uint32_t>(body->start));
  table_.add(begin, *anchor);
  if (method.is_machine) table_.add(method.type, types_.of(method.type).rule);
  return address >= begin ? anchor : std::nullopt;
}

}  // namespace clrprobe
