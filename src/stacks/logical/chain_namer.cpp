#include "stacks/logical/chain_namer.h"

#include <fmt/format.h>

#include "base/text.h"

namespace clrprobe {
namespace {

Awaiters ending_in(Awaiters awaiters, const char* marker) {
  awaiters.root = Frame{marker, FrameKind::Marker};
  return awaiters;
}

Awaiters not_read_past(Awaiters awaiters) {
  Awaiters result = Awaiters::not_read();
  result.frames = std::move(awaiters.frames);
  return result;
}

// Kestrel's HttpMethod. The text of any other is the client's, and stays in the target.
std::string_view http_method_name(int32_t state) {
  constexpr std::array names = {"GET",   "PUT",   "DELETE",  "POST",   "HEAD",
                                "TRACE", "PATCH", "CONNECT", "OPTIONS"};
  const size_t number = state & UINT8_MAX;
  return number < names.size() ? names[number] : "OTHER";
}

std::string route_of(const Chain& chain) {
  const size_t length = std::min<size_t>(chain.route_length, MAX_ROUTE_CHARACTERS);
  const std::string text = to_utf8(std::u16string(chain.route, chain.route + length));
  // Attribute routes are written without the slash.
  return fmt::format("{}{}{}", text.starts_with('/') ? "" : "/", text,
                     length < chain.route_length ? "…" : "");
}

}  // namespace

bool ChainNamer::begins_at(std::span<const Hop> hops, const AsyncMethod& running) {
  using enum AsyncType::Sort;
  const AsyncType first = async_.types().of(hops.front().key);
  if (running.kind == ANCHOR_TASK) return first.sort == Task;
  if (running.kind == ANCHOR_DISPATCHER) return first.sort == RuntimeAsyncTask;
  if (running.kind == ANCHOR_REQUEST_LOOP) return first.sort == Protocol;
  const bool is_class = running.kind == ANCHOR_CLASS_MACHINE && hops.size() > 1;
  return first.sort == Box && (is_class ? async_.types().of(hops[1].key) : first).machine == running.type;
}

bool ChainNamer::was_followed_rightly(const Hop& hop) {
  const AsyncType type = async_.types().of(hop.key);
  if (type.leads_on()) async_.table().add(hop.key, type.rule);
  // A class machine's rule has no offsets to compare, but its state.
  const bool is_right = hop.next == type.rule.next && hop.detour == type.rule.detour &&
                        (type.sort != AsyncType::Sort::Machine || hop.state != STATE_NOT_READ);
  if (!is_right && looks_ahead_.take()) teach_what_follows(hop);
  return is_right;
}

// Otherwise each further hop would cost a round of samples. The object may have moved on by now, but a rule
// holds for its type wherever that is met.
void ChainNamer::teach_what_follows(const Hop& hop) {
  const Chain rest = reader_.from(hop.object);
  for (const Hop& later : hops_of(rest)) {
    const AsyncType type = is_continuation(later) ? AsyncType() : async_.types().of(later.key);
    if (type.leads_on()) async_.table().add(later.key, type.rule);
  }
}

// An await begins with the store of its number in the machine's state.
std::optional<FrameId> ChainNamer::await_frame(uint64_t machine, int32_t state) {
  constexpr size_t max_known = 100'000;
  if (!symbolizer_.has_lines() || state < 0) state = STATE_NOT_READ;
  if (awaits_.size() == max_known) awaits_.clear();
  const auto [entry, is_new] = awaits_.try_emplace({machine, state});
  if (!is_new) return entry->second;
  ManagedState& structures = *symbolizer_.structures();
  const auto type = read_type(structures.runtime, machine);
  const auto metadata = type ? structures.modules.metadata_of(type->module) : nullptr;
  const auto method =
      type && metadata
          ? name_method(structures, MethodShape{machine, metadata->find_method(type->rid, "MoveNext")})
          : std::nullopt;
  if (!method || !method->named) return std::nullopt;
  std::optional<uint32_t> il_offset;
  for (const auto& store :
       state < 0 ? IlBody().constant_stores : il_.of(structures, *method).constant_stores) {
    if (store.value == state &&
        name_member(metadata->tables(), store.field).value_or(MemberName()).name == machine_state_field)
      il_offset = store.offset;
  }
  return entry->second = table_.intern(symbolizer_.frame_at(*method, il_offset));
}

Awaiters ChainNamer::name_request(const Chain& chain, size_t protocol, Awaiters awaiters) {
  const auto hops = hops_of(chain).subspan(protocol);
  const auto sort_at = [&](size_t i) {
    return i < hops.size() ? async_.types().of(hops[i].key).sort : AsyncType::Sort::Other;
  };
  if (!std::ranges::all_of(hops, [this](const Hop& hop) { return was_followed_rightly(hop); }))
    return not_read_past(std::move(awaiters));
  if (hops.size() == 1) return ending_in(std::move(awaiters), "[no endpoint]");
  const bool has_route =
      chain.end == CHAIN_AT_ROUTE && hops.size() == 3 && sort_at(2) == AsyncType::Sort::Pattern;
  if (sort_at(1) != AsyncType::Sort::Endpoint || (!has_route && chain.end == CHAIN_AT_ROUTE))
    return not_read_past(std::move(awaiters));
  awaiters.root = Frame{
      fmt::format("[{} {}]", http_method_name(hops[0].state), has_route ? route_of(chain) : "(no route)"),
      FrameKind::Endpoint};
  return awaiters;
}

Awaiters ChainNamer::name_end(const Chain& chain, Awaiters awaiters) {
  if (chain.end == CHAIN_TOO_LONG) return ending_in(std::move(awaiters), "[cut]");
  if (chain.end == CHAIN_AT_NULL) return ending_in(std::move(awaiters), unawaited_marker);
  switch (async_.types().of(hops_of(chain).back().key).sort) {
    case AsyncType::Sort::BlockedThread:
      return ending_in(std::move(awaiters), blocked_awaiter_marker);
    case AsyncType::Sort::Sentinel:
      return ending_in(std::move(awaiters), completed_task_marker);
    default:
      return ending_in(std::move(awaiters), callback_awaiter_marker);
  }
}

Awaiters ChainNamer::name(const Chain& chain, const std::optional<AsyncMethod>& running) {
  const auto hops = hops_of(chain);
  if (hops.empty()) return Awaiters::not_read();
  if (running && !begins_at(hops, *running)) {
    for (const Hop& hop : hops.first(1)) was_followed_rightly(hop);
    return Awaiters::not_read();
  }
  Awaiters awaiters;
  bool is_own = running && running->is_machine;
  bool is_in_loop = false;
  for (size_t i = 0; i < hops.size(); ++i) {
    std::optional<FrameId> frame;
    if (is_continuation(hops[i])) {
      reader_.learn_request_loop(hops[i]);
      const uint64_t address = reader_.resume_address(hops[i]);
      if (address == 0) continue;
      const CachedCode code = code_.at(address | FRAME_INTERRUPTED, 0);
      if (is_managed(code.kind)) frame = code.frame;
    } else {
      const AsyncType type = async_.types().of(hops[i].key);
      if (type.sort == AsyncType::Sort::Protocol) return name_request(chain, i, std::move(awaiters));
      if (type.sort == AsyncType::Sort::Collectible)
        return ending_in(std::move(awaiters), collectible_awaiter_marker);
      if (!was_followed_rightly(hops[i])) return not_read_past(std::move(awaiters));
      if (type.machine == 0 || std::exchange(is_own, false)) continue;
      frame = await_frame(type.machine, hops[i].state);
    }
    if (!frame) return not_read_past(std::move(awaiters));
    is_in_loop |= is_request_loop(table_.frame(*frame).name);
    if (!is_in_loop) awaiters.frames.push_back(*frame);
  }
  return is_in_loop ? not_read_past(std::move(awaiters)) : name_end(chain, std::move(awaiters));
}

}  // namespace clrprobe
