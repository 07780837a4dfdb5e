#include "heap/stack_code.h"

#include "runtime/naming/managed_state.h"

namespace clrprobe {

const StackCode::Site& StackCode::site_at(CodeAddress at) {
  constexpr size_t max_sites = 1 << 16;
  constexpr size_t max_slot_count = 1 << 20;
  if (const auto known = known_.find(at.inside_instruction()); known != known_.end()) return known->second;
  if (known_.size() == max_sites || slot_count_ > max_slot_count) return unstudied_;
  const ResolvedCode code = target_.symbolizer().code_at(at);
  Site& site = known_[at.inside_instruction()];
  site = {table_.intern(code.frame), target_.symbolizer().rule_at(at),
          !code.generated && code.frame.kind != FrameKind::Marker};
  if (at.is_return_address) read_gc_info(at.address, site);
  slot_count_ += site.live ? site.live->size() : 0;
  return site;
}

void StackCode::read_gc_info(uint64_t return_address, Site& site) const {
  constexpr uint64_t max_bytes = 64 << 10;
  ManagedState* state = target_.symbolizer().structures();
  const auto body = state ? state->code.body_at(return_address - 1) : std::nullopt;
  if (!body || !body->function) return;
  site.is_managed = true;
  site.is_funclet = body->funclet;
  site.method_start = body->start;
  const Process& process = target_.process();
  const ManagedFunction function{body->base, *body->function, body->start, body->size};
  auto saved = registers_saved_by(process, function);
  if (!saved) return;
  site.saved = std::move(*saved);
  const RuntimeLayout& layout = state->runtime.layout;
  // In an image it follows the unwind information and the address of a handler.
  const uint64_t info = body->precompiled ? end_of_unwind_info(process, function) + 4
                                          : state->runtime.pointer(body->header, layout.header_gc_info);
  site.live = live_slots(process.read_bytes(info, std::min(1024 + 4 * body->size, max_bytes)),
                         layout.gc_info_version, body->size, return_address - body->start);
}

}  // namespace clrprobe
