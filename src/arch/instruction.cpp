#include "arch/instruction.h"

namespace clrprobe {

std::optional<uint64_t> Instruction::target() const {
  const bool transfers =
      operation == Operation::Call || operation == Operation::Jump || operation == Operation::Branch;
  if (!transfers || operands[0].kind != Operand::Kind::Immediate) return std::nullopt;
  return operands[0].value;
}

std::vector<Instruction> decode_instructions(Bytes code, uint64_t address) {
  std::vector<Instruction> instructions;
  while (const auto instruction = decode_instruction(code, address)) {
    instructions.push_back(*instruction);
    code = code.subspan(instruction->length);
    address = instruction->end();
  }
  return instructions;
}

}  // namespace clrprobe
