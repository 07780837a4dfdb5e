#include <dwarf.h>

#include "arch/unwinding.h"

namespace clrprobe {

std::optional<UnwindRule> rule_of_description(const UnwindRule& described, Bytes cfa_expression,
                                              uint64_t address) {
  if (described.saved_return_address != arch::pushed_by_call) {
    // CoreCLR's CallSignalHandlerWrapper, under which a fault is handled on the faulting thread's own stack.
    if (!cfa_expression.empty() || described.kind != UnwindRule::Kind::FromStackPointer ||
        described.saved_frame_pointer <= 0 ||
        described.saved_return_address != described.saved_frame_pointer - 8)
      return std::nullopt;
    return UnwindRule{UnwindRule::Kind::FaultFrame, described.cfa_offset, described.saved_frame_pointer};
  }
  if (cfa_expression.empty()) return described;
  // The linker's expression for lazy PLT entries says from which of its 16 bytes on an entry has pushed a
  // word.
  if (cfa_expression.size() != 11 || cfa_expression[0] != DW_OP_breg7 || cfa_expression[2] != DW_OP_breg16)
    return std::nullopt;
  return UnwindRule{.cfa_offset = DW_OP_lit0 + address % 16 >= cfa_expression[6] ? 16 : 8};
}

bool returns_to_fault_wrapper(const Memory& /*memory*/, uint64_t /*address*/) {
  return false;
}

uint64_t return_address_mask() {
  return UINT64_MAX;
}

}  // namespace clrprobe
