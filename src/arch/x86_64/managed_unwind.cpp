// On Linux too, the JIT describes its prologues in the UNWIND_INFO of Windows x64. Epilogues are not
// described, but keep to a form that can be recognised.
#include "arch/unwinding.h"

#include <algorithm>

#include "arch/instruction.h"
#include "base/bytes.h"

namespace clrprobe {
namespace {

// inc/win64unwind.h
enum class UnwindCode : uint8_t {
  PushRegister = 0,
  AllocateLarge = 1,
  AllocateSmall = 2,
  SetFramePointer = 3,
  SaveRegister = 4,
  SaveRegisterFar = 5,
  SaveXmm = 8,
  SaveXmmFar = 9,
  SetFramePointerLarge = 11,  // Only outside Windows.
};

// Undoes a frame step by step, keeping the stack pointer as a distance from rsp or rbp as they are now.
class FrameUndo {
 public:
  void release(int64_t bytes) { stack_pointer_ += bytes; }
  void pop(Register reg) {
    restore(reg, 0);
    release(8);
  }
  void restore(Register reg, int64_t stack_offset) { places_[reg] = stack_pointer_ + stack_offset; }
  void reset_from_frame_pointer(int64_t offset) {
    kind_ = UnwindRule::Kind::FromFramePointer;
    stack_pointer_ = offset;
  }
  bool has_moved() const { return stack_pointer_ != 0 || kind_ != UnwindRule::Kind::FromStackPointer; }

  SavedRegisters saved_registers() const {
    SavedRegisters saved = places_;
    for (auto& [reg, place] : saved) place = stack_pointer_ + 8 - place;
    return saved;
  }

  std::optional<UnwindRule> rule() const {
    const int64_t cfa = stack_pointer_ + 8;
    const int64_t saved = saved_registers()[Register::Rbp];
    if (cfa < 8 || cfa > INT32_MAX || saved < 0 || saved > INT32_MAX) return std::nullopt;
    return UnwindRule{kind_, static_cast<int32_t>(cfa), static_cast<int32_t>(saved)};
  }

 private:
  UnwindRule::Kind kind_ = UnwindRule::Kind::FromStackPointer;
  int64_t stack_pointer_ = 0;
  std::map<Register, int64_t> places_;
};

struct UnwindHeader {
  uint8_t version_and_flags, prologue_size, slot_count, frame_register_and_offset;
};

// The codes run from the prologue's last step to its first. Those past `executed_bytes` have not happened.
bool undo_prologue(const UnwindHeader& header, Bytes slots, uint64_t executed_bytes, FrameUndo& frame) {
  ByteReader reader(slots);
  while (reader.remaining() > 0) {
    const bool executed = reader.read<uint8_t>() <= executed_bytes;
    const auto operation = reader.read<uint8_t>();
    const uint8_t operand = operation >> 4;
    FrameUndo discarded;
    FrameUndo& undo = executed ? frame : discarded;
    switch (static_cast<UnwindCode>(operation & 15)) {
      case UnwindCode::PushRegister:
        undo.pop(static_cast<Register>(operand));
        break;
      case UnwindCode::AllocateSmall:
        undo.release(8 * (operand + 1));
        break;
      case UnwindCode::AllocateLarge:
        undo.release(operand == 0 ? 8U * reader.read<uint16_t>() : reader.read<uint32_t>());
        break;
      case UnwindCode::SetFramePointer:
        undo.reset_from_frame_pointer(-16 * (header.frame_register_and_offset >> 4));
        break;
      case UnwindCode::SetFramePointerLarge:
        undo.reset_from_frame_pointer(int64_t{-16} * reader.read<uint32_t>());
        break;
      case UnwindCode::SaveRegister:
        undo.restore(static_cast<Register>(operand), 8 * reader.read<uint16_t>());
        break;
      case UnwindCode::SaveRegisterFar:
        undo.restore(static_cast<Register>(operand), reader.read<uint32_t>());
        break;
      case UnwindCode::SaveXmm:
        reader.take(2);
        break;
      case UnwindCode::SaveXmmFar:
        reader.take(4);
        break;
      default:
        return false;
    }
  }
  return reader.ok();
}

uint64_t size_of(const UnwindHeader& header) {
  return sizeof header + 2 * (header.slot_count + header.slot_count % 2);
}

std::optional<FrameUndo> undo_by_unwind_info(const Memory& memory, uint64_t base, RuntimeFunction function,
                                             uint64_t executed_bytes) {
  constexpr int max_chain = 4;
  constexpr uint8_t chained_flag = 4 << 3;
  FrameUndo frame;
  // Cold code refers to the function that it was split from, whose prologue has run in full.
  for (int link = 0; link < max_chain; ++link, executed_bytes = UINT8_MAX) {
    uint64_t next = base + function.unwind_info - 1;
    if (function.unwind_info % 2 == 0) {
      const uint64_t info = base + function.unwind_info;
      const auto header = memory.read<UnwindHeader>(info);
      if (!header || (header->version_and_flags & 7) != 1) return std::nullopt;
      const auto slots = memory.read_bytes(info + sizeof *header, 2 * header->slot_count);
      if (slots.size() / 2 != header->slot_count || !undo_prologue(*header, slots, executed_bytes, frame))
        break;
      if ((header->version_and_flags & chained_flag) == 0) return frame;
      next = info + size_of(*header);
    }
    function = memory.read<RuntimeFunction>(next).value_or(RuntimeFunction());
  }
  return std::nullopt;
}

bool undo_stack_instruction(const Instruction& instruction, FrameUndo& frame) {
  const auto& [destination, source] = instruction.operands;
  const Operation operation = instruction.operation;
  if (operation == Operation::Pop) {
    frame.pop(destination.base);
    return true;
  }
  if (!destination.is_register(Register::Rsp)) return false;
  if (operation == Operation::Add && source.kind == Operand::Kind::Immediate) {
    frame.release(source.value);
  } else if ((operation == Operation::LoadAddress || source.kind == Operand::Kind::Register) &&
             source.base == Register::Rbp) {
    frame.reset_from_frame_pointer(source.value);
  } else {
    return false;
  }
  return true;
}

// With no pop left to go by, a tail call has to be told from a loop or a switch. The JIT marks an
// indirect one with a REX.W prefix, which means nothing to the processor.
bool is_tail_call(const Instruction& jump, uint8_t first_byte, const ManagedFunction& function) {
  if (const auto target = jump.target()) return *target - function.body_start >= function.body_size;
  return jump.operands[0].is_memory() || (first_byte & 0xf8) == 0x48;
}

std::optional<UnwindRule> rule_in_epilogue(const Memory& memory, const ManagedFunction& function,
                                           uint64_t address) {
  constexpr size_t max_epilogue_bytes = 64;
  const std::vector<uint8_t> code = memory.read_bytes(address, max_epilogue_bytes);
  FrameUndo frame;
  for (uint64_t offset = 0; offset < code.size();) {
    const auto instruction = decode_instruction(Bytes(code).subspan(offset), address + offset);
    if (!instruction) break;
    if (instruction->operation == Operation::Return) return frame.rule();
    if (instruction->operation == Operation::Jump) {
      const bool leaves = frame.has_moved() || is_tail_call(*instruction, code[offset], function);
      return leaves ? frame.rule() : std::nullopt;
    }
    if (!undo_stack_instruction(*instruction, frame)) break;
    offset += instruction->length;
  }
  return std::nullopt;
}

}  // namespace

RuntimeFunction runtime_function_of(const RuntimeFunctionEntry& entry, const Memory& /*memory*/,
                                    uint64_t /*base*/) {
  return {entry.begin, entry.end, entry.unwind_info};
}

std::optional<UnwindRule> managed_rule_at(const Memory& memory, const ManagedFunction& function,
                                          uint64_t address, bool is_return_address) {
  if (!is_return_address) {
    if (const auto rule = rule_in_epilogue(memory, function, address)) return rule;
  }
  const auto frame = undo_by_unwind_info(memory, function.base, function.part,
                                         address - function.base - function.part.begin);
  return frame ? frame->rule() : std::nullopt;
}

std::optional<SavedRegisters> registers_saved_by(const Memory& memory, const ManagedFunction& function) {
  const auto frame = undo_by_unwind_info(memory, function.base, function.part, UINT8_MAX);
  return frame ? std::optional(frame->saved_registers()) : std::nullopt;
}

uint64_t end_of_unwind_info(const Memory& memory, const ManagedFunction& function) {
  const uint64_t info = function.base + function.part.unwind_info;
  const auto header = memory.read<UnwindHeader>(info);
  return header ? info + size_of(*header) : 0;
}

std::optional<UnwindRule> stub_rule_at(const Memory& memory, uint64_t address) {
  constexpr size_t max_stub_bytes = 192;
  const std::vector<uint8_t> code = memory.read_bytes(address, max_stub_bytes);
  int64_t pushed = 0;
  for (const Instruction& instruction : decode_instructions(code, address)) {
    const auto& [destination, source] = instruction.operands;
    if (instruction.operation == Operation::Call) break;
    // Some stubs leave arguments on the stack for a helper, so a count below zero means none so far.
    if (!instruction.falls_through()) {
      return UnwindRule{.cfa_offset = static_cast<int32_t>(8 + std::clamp<int64_t>(pushed, 0, UINT16_MAX))};
    }
    if (instruction.operation == Operation::Pop) pushed += 8;
    if (instruction.operation == Operation::Push) pushed -= 8;
    if (!destination.is_register(Register::Rsp) || source.kind != Operand::Kind::Immediate) continue;
    if (instruction.operation == Operation::Add) pushed += source.value;
    if (instruction.operation == Operation::Subtract) pushed -= source.value;
  }
  return std::nullopt;
}

std::optional<UnwindRule> rule_by_prologue(const Memory& memory, uint64_t start, uint64_t address,
                                           bool is_return_address) {
  constexpr uint8_t push_rbp = 0x55;
  constexpr uint8_t ret = 0xc3;
  if (is_return_address) return frame_pointer_rule;
  if (memory.read<uint8_t>(start) != push_rbp) return stub_rule_at(memory, address);
  if (address == start || memory.read<uint8_t>(address) == ret) return UnwindRule();
  if (address == start + 1) return UnwindRule{UnwindRule::Kind::FromStackPointer, 16, 16};
  return frame_pointer_rule;
}

}  // namespace clrprobe
