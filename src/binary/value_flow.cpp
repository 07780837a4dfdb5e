#include "binary/value_flow.h"

namespace clrprobe {
namespace {

using Origin = TracedValue::Origin;

constexpr size_t max_frame_slots = 32;
constexpr size_t max_pending_branches = 1024;

bool is_frame_slot(const Operand& operand) {
  return operand.is_memory() && operand.index == Register::None &&
         (operand.base == arch::frame_pointer
              ? operand.value < 0 || arch::spills_by_stack_pointer
              : operand.base == arch::stack_pointer && arch::spills_by_stack_pointer);
}

}  // namespace

TracedValue TracedValue::plus(int64_t addend) const {
  TracedValue sum = *this;
  if (known())
    sum.offset = static_cast<int64_t>(static_cast<uint64_t>(offset) + static_cast<uint64_t>(addend));
  return sum;
}

TracedValue TracedValue::loaded() const {
  if (!known() || load_count == loads.size()) return {};
  TracedValue content = *this;
  content.loads[content.load_count++] = offset;
  content.offset = 0;
  return content;
}

std::optional<uint64_t> TracedValue::as_constant() const {
  if (origin != Origin::Constant || load_count != 0) return std::nullopt;
  return offset;
}

std::optional<uint64_t> TracedValue::global() const {
  if (origin != Origin::Constant || load_count != 1 || offset != 0) return std::nullopt;
  return loads[0];
}

std::optional<int64_t> TracedValue::last_load() const {
  if (load_count == 0 || offset != 0) return std::nullopt;
  return loads[load_count - 1];
}

MachineState::MachineState(const CodeIndex& code) : code_(&code) {
  for (const Register reg : arch::argument_registers)
    registers_[static_cast<size_t>(reg)] = TracedValue::on_entry(reg);
}

MachineState MachineState::at_probe(const CodeIndex& code) {
  MachineState state(code);
  for (size_t i = 0; i < static_cast<size_t>(Register::None); ++i)
    state.registers_[i] = TracedValue::on_entry(static_cast<Register>(i));
  return state;
}

TracedValue MachineState::address_of(const Operand& memory) const {
  const TracedValue base = memory.base == Register::None ? TracedValue::constant(0) : (*this)[memory.base];
  if (memory.index != Register::None) {
    // A TLS descriptor gives a variable's distance from the thread pointer. In a program the linker has put
    // a number in its place.
    const TracedValue& index = (*this)[memory.index];
    const TracedValue thread_pointer{.origin = Origin::ThreadPointer};
    const TracedValue& variable = base == thread_pointer ? index : base;
    if (base != thread_pointer && index != thread_pointer) return {};
    if (const auto distance = variable.as_constant()) return thread_pointer.plus(*distance);
    return variable.origin == Origin::ThreadVariable && variable.load_count == 0 ? variable : TracedValue();
  }
  if (!memory.thread_relative) return base.plus(memory.value);
  const auto distance = base.plus(memory.value).as_constant();
  return distance ? TracedValue{.origin = Origin::ThreadPointer}.plus(*distance) : TracedValue();
}

TracedValue MachineState::value_of(const Operand& operand) const {
  if (operand.kind == Operand::Kind::Immediate) return TracedValue::constant(operand.value);
  if (!operand.is_memory()) return (*this)[operand.base];
  if (const auto slot = frame_slots_.find({operand.base, operand.value});
      is_frame_slot(operand) && slot != frame_slots_.end()) {
    return slot->second;
  }
  const TracedValue address = address_of(operand);
  // That is how the thread pointer itself is read.
  if (address == TracedValue{.origin = Origin::ThreadPointer}) return address;
  // A GOT slot is only another way to spell an address.
  if (const auto slot = address.as_constant()) {
    const auto pointer = code_->pointer_at(*slot);
    if (pointer && code_->file().section(".got").value_or(ElfSection()).contains(*slot)) {
      return TracedValue::constant(*pointer);
    }
  }
  return address.loaded();
}

TracedValue MachineState::result_of(const Instruction& instruction) const {
  const auto& [destination, source] = instruction.operands;
  if (instruction.operation == Operation::Move) return value_of(source);
  if (instruction.operation == Operation::LoadAddress) return address_of(source);
  if (instruction.operation == Operation::Add) {
    if (const auto addend = value_of(source).as_constant()) return value_of(destination).plus(*addend);
  }
  if (instruction.operation == Operation::ExclusiveOr && source.is_register(destination.base))
    return TracedValue::constant(0);
  return {};
}

TracedValue MachineState::call_result(const Instruction& call) const {
  if (const auto argument = (*this)[arch::argument(0)].as_constant()) {
    const ElfRelocation* relocation = code_->file().relocation_at(*argument);
    if (relocation && relocation->type == arch::thread_variable_relocation)
      return {.origin = Origin::ThreadVariable, .source = *argument};
  }
  return {.origin = Origin::CallResult, .source = call.target().value_or(0)};
}

void MachineState::execute(const Instruction& instruction) {
  const Operand& destination = instruction.operands[0];
  if (instruction.operation == Operation::Call) {
    const TracedValue result = call_result(instruction);
    if (!arch::thread_variable_call_keeps_registers || result.origin != Origin::ThreadVariable) {
      for (const Register reg : arch::caller_saved) registers_[static_cast<size_t>(reg)] = {};
    }
    registers_[static_cast<size_t>(arch::result)] = result;
    return;
  }
  const TracedValue result = result_of(instruction);
  if (instruction.operation == Operation::Move && is_frame_slot(destination)) {
    const std::pair slot(destination.base, destination.value);
    frame_slots_.erase(slot);
    if (result.known() && frame_slots_.size() < max_frame_slots) frame_slots_[slot] = result;
  }
  for (size_t i = 0; i < static_cast<size_t>(Register::None); ++i) {
    const auto reg = static_cast<Register>(i);
    if (instruction.writes(reg)) registers_[i] = destination.is_register(reg) ? result : TracedValue();
  }
}

void trace_values(const CodeIndex& code, const Function& function,
                  const std::function<void(const Instruction&, const MachineState&)>& visit) {
  MachineState state(code);
  std::map<uint64_t, MachineState> at_branch_targets;
  bool reached = true;
  for (const Instruction& instruction : code.instructions(function)) {
    if (auto saved = at_branch_targets.extract(instruction.address); saved && !reached) {
      state = std::move(saved.mapped());
      reached = true;
    }
    visit(instruction, state);
    state.execute(instruction);
    const auto target = instruction.operation == Operation::Call ? std::nullopt : instruction.target();
    if (target && *target > instruction.address && at_branch_targets.size() < max_pending_branches) {
      at_branch_targets.try_emplace(*target, state);
    }
    // Padding after a jump is on no path.
    if (instruction.operation != Operation::NoOperation) reached = instruction.falls_through();
  }
}

}  // namespace clrprobe
