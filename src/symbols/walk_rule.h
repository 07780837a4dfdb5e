#pragma once

#include "arch/unwind_rule.h"
#include "bpf/shared.h"

namespace clrprobe {

static_assert(static_cast<int>(UnwindRule::Kind::FromStackPointer) == RULE_FROM_STACK_POINTER &&
              static_cast<int>(UnwindRule::Kind::FromFramePointer) == RULE_FROM_FRAME_POINTER &&
              static_cast<int>(UnwindRule::Kind::SignalFrame) == RULE_SIGNAL_FRAME &&
              static_cast<int>(UnwindRule::Kind::Root) == RULE_ROOT &&
              static_cast<int>(UnwindRule::Kind::FaultFrame) == RULE_FAULT_FRAME);

// In the form that unwind_step() takes.
inline Rule walk_rule_of(const UnwindRule& rule, bool has_anchor = false) {
  return {rule.cfa_offset, static_cast<uint32_t>(rule.saved_frame_pointer),
          static_cast<uint32_t>(rule.saved_return_address), static_cast<uint16_t>(rule.kind), has_anchor};
}

}  // namespace clrprobe
