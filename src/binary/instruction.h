#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/bytes.h"

namespace clrprobe {

// In the processor's own order. A part of a register, such as eax, counts as the whole.
enum class Register : uint8_t {
  Rax,
  Rcx,
  Rdx,
  Rbx,
  Rsp,
  Rbp,
  Rsi,
  Rdi,
  R8,
  R9,
  R10,
  R11,
  R12,
  R13,
  R14,
  R15,
  None
};

inline constexpr std::array argument_registers = {Register::Rdi, Register::Rsi, Register::Rdx,
                                                  Register::Rcx, Register::R8,  Register::R9};

struct Operand {
  enum class Kind : uint8_t { None, Register, Memory, Immediate };

  Kind kind = Kind::None;
  Register base = Register::None;  // The register itself, or the base of a memory operand.
  Register index = Register::None;
  uint8_t size = 0;              // In bytes.
  bool thread_relative = false;  // fs:
  // The immediate or displacement. Branch targets and rip-relative operands are made absolute.
  int64_t value = 0;

  bool is_register(Register reg) const { return kind == Kind::Register && base == reg; }
  bool is_immediate(int64_t number) const { return kind == Kind::Immediate && value == number; }
  bool is_memory() const { return kind == Kind::Memory; }
  std::optional<uint64_t> fixed_address() const {
    if (!is_memory() || base != Register::None || index != Register::None || thread_relative)
      return std::nullopt;
    return value;
  }
};

enum class Operation : uint8_t {
  Move,  // Widening moves too.
  LoadAddress,
  Add,
  Subtract,
  And,
  Compare,
  Test,
  Push,
  Pop,
  Call,
  Jump,
  Branch,  // A conditional jump.
  Return,
  Trap,
  NoOperation,
  Other,
};

struct Instruction {
  uint64_t address = 0;
  uint8_t length = 0;
  Operation operation = Operation::Other;
  std::string_view mnemonic;
  std::array<Operand, 2> operands;  // Destination first.
  uint16_t written_registers = 0;   // One bit per Register.

  uint64_t end() const { return address + length; }
  bool writes(Register reg) const { return written_registers >> static_cast<int>(reg) & 1; }
  bool falls_through() const {
    return operation != Operation::Jump && operation != Operation::Return && operation != Operation::Trap;
  }
  // Where a direct call, jump or branch leads.
  std::optional<uint64_t> target() const;
};

// `code` starts at `address`.
std::optional<Instruction> decode_instruction(Bytes code, uint64_t address);
// Up to the end of the code or the first invalid instruction.
std::vector<Instruction> decode_instructions(Bytes code, uint64_t address);
// Intel syntax; empty for an invalid instruction.
std::string instruction_text(Bytes code, uint64_t address);

}  // namespace clrprobe
