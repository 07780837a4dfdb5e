#include "runtime/event_gate.h"

#include <algorithm>

namespace clrprobe {

std::optional<SinkCall> call_behind_gate(const CodeIndex& code, uint64_t address, MachineState state) {
  constexpr int max_steps_behind_gate = 64;
  constexpr std::array taken_when_open = {Condition::NotBelow, Condition::Above, Condition::NotEqual};
  int branches = 0;
  for (int step = 0; step < max_steps_behind_gate; ++step) {
    const Bytes bytes = code.file().bytes_at(address);
    const auto instruction = decode_instruction(bytes, address);
    if (!instruction || instruction->operation == Operation::Return) break;
    const bool jumps = instruction->operation == Operation::Jump;
    if ((jumps || instruction->operation == Operation::Call) && !instruction->target()) {
      const TracedValue method = state.value_of(instruction->operands[0]);
      if (method.origin == TracedValue::Origin::CallResult && method.load_count == 2 && branches > 0) {
        return SinkCall{method.last_load().value_or(0), std::move(state)};
      }
    }
    const bool is_branch = instruction->operation == Operation::Branch;
    if (is_branch && ++branches > 2) break;
    for (const Instruction& part : decode_steps(bytes.first(instruction->length), address))
      state.execute(part);
    const bool taken =
        jumps || (is_branch && std::ranges::count(taken_when_open, instruction->condition) > 0);
    address = taken ? instruction->target().value_or(0) : instruction->end();
  }
  return std::nullopt;
}

}  // namespace clrprobe
