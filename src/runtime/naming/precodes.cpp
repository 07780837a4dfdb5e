#include "runtime/naming/precodes.h"

#include "binary/instruction.h"

namespace clrprobe {

StubTarget decode_stub(const Memory& memory, uint64_t address) {
  const std::vector<uint8_t> bytes = memory.read_bytes(address, 24);
  const std::vector<Instruction> code = decode_instructions(bytes, address);
  if (code.empty()) return {};
  const auto value_of = [&memory](const Operand& operand) -> uint64_t {
    if (operand.kind == Operand::Kind::Immediate) return operand.value;
    return memory.read<uint64_t>(operand.fixed_address().value_or(0)).value_or(0);
  };
  const auto loads = [&code](size_t index, Register reg) {
    return index < code.size() && code[index].operation == Operation::Move &&
           code[index].operands[0].is_register(reg);
  };
  const bool starts_with_jump = code[0].operation == Operation::Jump;

  // Precodes pass their MethodDesc in r10: the stub kind at once, the fixup kind after a first jump.
  if (loads(0, Register::R10)) return {.method = value_of(code[0].operands[1])};
  if (starts_with_jump && loads(1, Register::R10)) return {.method = value_of(code[1].operands[1])};
  // Before .NET 7 a fixup precode is a call or jump, a mark and two indexes. Its group ends in a base.
  if (code[0].length == 5 && code[0].target() && bytes.size() >= 8 &&
      (bytes[5] == 0x5e || bytes[5] == 0x5f)) {
    const auto base = memory.read<uint64_t>(address + 8 * (bytes[7] + 1));
    return {.method = base ? *base + 8 * bytes[6] : 0};
  }
  // A call counting stub loads a counter's address, counts down, and goes on to the code while it is not
  // zero.
  if (loads(0, Register::Rax) && code.size() > 3 && code[1].mnemonic == "dec")
    return {.next = value_of(code[code[2].mnemonic == "jnz" ? 2 : 3].operands[0])};
  if (starts_with_jump) return {.next = value_of(code[0].operands[0])};
  if (loads(0, Register::Rax) && code.size() > 1 && code[1].operation == Operation::Jump &&
      code[1].operands[0].is_register(Register::Rax)) {
    return {.next = value_of(code[0].operands[1])};
  }
  return {};
}

}  // namespace clrprobe
