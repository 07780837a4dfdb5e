#include <bit>

#include "arch/unwinding.h"

namespace clrprobe {

std::optional<UnwindRule> rule_of_description(const UnwindRule& described, Bytes cfa_expression,
                                              uint64_t /*address*/) {
  return cfa_expression.empty() ? std::optional(described) : std::nullopt;
}

// It is the one function that leaves 128 bytes above its frame record, and does nothing but call.
bool returns_to_fault_wrapper(const Memory& memory, uint64_t address) {
  using Words = std::array<uint32_t, 5>;
  const auto [allocation, store, frame, call, load] = memory.read<Words>(address - 16).value_or(Words());
  return (allocation == 0xd10243ff || allocation == 0xd10263ff) && store == 0xa9007bfd &&
         frame == 0x910003fd && load == 0xa9407bfd;
}

// The kernel puts a process's stack at the top of its addresses. A signature is in the bits above.
uint64_t return_address_mask() {
  return UINT64_MAX >> std::countl_zero(reinterpret_cast<uint64_t>(__builtin_frame_address(0)));
}

}  // namespace clrprobe
