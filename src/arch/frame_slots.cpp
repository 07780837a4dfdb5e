#include <map>
#include <set>

#include "arch/code_shapes.h"

namespace clrprobe {
namespace {

std::optional<int64_t> frame_slot_of(const Operand& operand) {
  if (!operand.is_memory() || operand.base != arch::frame_pointer || operand.index != Register::None)
    return std::nullopt;
  return operand.value;
}

std::optional<int64_t> slot_stored_by(const Instruction& instruction) {
  const auto& [to, from] = instruction.operands;
  if (instruction.operation != Operation::Move || from.kind != Operand::Kind::Register || to.size != 8)
    return std::nullopt;
  return frame_slot_of(to);
}

std::optional<int64_t> slot_loaded_by(const Instruction& instruction) {
  const Operand& from = instruction.operands[1];
  return instruction.operation == Operation::Move && from.size == 8 ? frame_slot_of(from) : std::nullopt;
}

}  // namespace

std::optional<FilledSlot> first_argument_slot(std::span<const Instruction> code) {
  std::set<Register> holders = {arch::argument(0)};
  for (const Instruction& instruction : code) {
    const auto& [to, from] = instruction.operands;
    const bool moves_it = instruction.operation == Operation::Move && from.kind == Operand::Kind::Register &&
                          holders.contains(from.base);
    if (const auto slot = slot_stored_by(instruction); slot && moves_it)
      return FilledSlot{*slot, instruction.end()};
    // Branches there only zero the frame, and a call only probes it.
    if (!instruction.falls_through()) break;
    std::erase_if(holders, [&](Register reg) { return instruction.writes(reg); });
    if (moves_it && to.kind == Operand::Kind::Register) holders.insert(to.base);
  }
  return std::nullopt;
}

std::optional<int64_t> slot_of_object_given(std::span<const Instruction> code, int64_t field,
                                            int32_t constant) {
  std::map<Register, int64_t> loaded;
  std::optional<int64_t> found;
  for (const Instruction& instruction : code) {
    const auto& [to, from] = instruction.operands;
    if (instruction.operation == Operation::Move && to.is_memory() && to.value == field && to.size == 4 &&
        from.kind == Operand::Kind::Immediate && static_cast<int32_t>(from.value) == constant)
      found = loaded.contains(to.base) ? std::optional(loaded[to.base]) : std::nullopt;
    std::erase_if(loaded, [&](const auto& each) {
      return instruction.writes(each.first) || !instruction.falls_through();
    });
    if (const auto slot = slot_loaded_by(instruction)) loaded[to.base] = *slot;
  }
  return found;
}

std::optional<FilledSlot> linked_record_slot(std::span<const Instruction> code) {
  std::set<int64_t> addressed;
  std::set<int64_t> loaded;
  std::map<int64_t, uint64_t> first_stored;
  for (const Instruction& instruction : code) {
    const auto source = frame_slot_of(instruction.operands[1]);
    if (source && instruction.operation == Operation::LoadAddress) addressed.insert(*source);
    if (const auto slot = slot_loaded_by(instruction)) loaded.insert(*slot);
    if (const auto slot = slot_stored_by(instruction)) first_stored.try_emplace(*slot, instruction.end());
  }
  std::erase_if(addressed, [&](int64_t slot) {
    return !loaded.contains(slot) || !loaded.contains(slot + 8) || loaded.contains(slot + 16) ||
           !first_stored.contains(slot) || !first_stored.contains(slot + 8) ||
           !first_stored.contains(slot + 16);
  });
  if (addressed.size() != 1) return std::nullopt;
  return FilledSlot{*addressed.begin(), first_stored[*addressed.begin() + 16]};
}

}  // namespace clrprobe
