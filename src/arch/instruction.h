#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "arch/arch.h"
#include "base/bytes.h"

namespace clrprobe {

struct Operand {
  enum class Kind : uint8_t { None, Register, Memory, Immediate };

  Kind kind = Kind::None;
  Register base = Register::None;  // The register itself, or the base of a memory operand.
  Register index = Register::None;
  uint8_t size = 0;              // In bytes.
  bool thread_relative = false;  // Counted from the thread pointer.
  // The immediate or displacement. Branch targets and operands that count from the instruction are made
  // absolute.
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
  Or,
  ExclusiveOr,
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

// When a branch is taken after a comparison, or a further comparison is made. Signed and unsigned ones count
// alike.
enum class Condition : uint8_t { Other, Equal, NotEqual, Below, NotBelow, Above };

struct Instruction {
  uint64_t address = 0;
  uint8_t length = 0;
  Operation operation = Operation::Other;
  Condition condition = Condition::Other;
  bool is_landing_pad = false;  // A no-op that marks where an indirect call may arrive.
  std::string_view mnemonic;
  std::array<Operand, 2> operands;  // Destination first.
  uint64_t written_registers = 0;   // One bit per Register.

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
// The same for analysis. One that does several things, as a load of two registers does, becomes several with
// the same address. A number or an address that takes several to make is given whole where it is used.
std::vector<Instruction> decode_steps(Bytes code, uint64_t address);
// Empty for an invalid instruction.
std::string instruction_text(Bytes code, uint64_t address);

}  // namespace clrprobe
