#include "arch/instruction.h"

#include <map>
#include <set>

#include "arch/arm64/decoder.h"

namespace clrprobe {
namespace {

// A number or an address takes several instructions to make. This puts it where it is used.
class KnownRegisters {
 public:
  void join_operands(Instruction& step, uint32_t word) const {
    auto& [first, second] = step.operands;
    for (Operand& operand : step.operands) {
      if (!operand.is_memory()) continue;
      for (Register* part : {&operand.base, &operand.index}) {
        const auto number = value_of(*part);
        if (!number) continue;
        operand.value = static_cast<int64_t>(operand.value + *number);
        *part = Register::None;
      }
    }
    if (arm64::is_movk(word) && value_of(first.base)) {
      const uint32_t shift = 16 * arm64::bits_of(word, 21, 2);
      step.operation = Operation::Move;
      second = {.kind = Operand::Kind::Immediate,
                .size = first.size,
                .value = static_cast<int64_t>((at(first.base).number & ~(uint64_t{0xffff} << shift)) |
                                              uint64_t{arm64::bits_of(word, 5, 16)} << shift)};
    }
    const bool copies_register = step.operation == Operation::Move && !first.is_memory();
    if (const auto number = value_of(second.base);
        number && second.kind == Operand::Kind::Register && !copies_register)
      second = {
          .kind = Operand::Kind::Immediate, .size = second.size, .value = static_cast<int64_t>(*number)};
    const bool transfers = step.operation == Operation::Call || step.operation == Operation::Jump;
    if (transfers && first.kind == Operand::Kind::Register && at(first.base).sort == Sort::Loaded)
      first = {
          .kind = Operand::Kind::Memory, .size = 8, .value = static_cast<int64_t>(at(first.base).number)};
  }

  void execute(const Instruction& step, uint32_t word) {
    const auto& [to, from] = step.operands;
    if (step.operation == Operation::Call) {
      // The call through a TLS descriptor, which is its own argument, changes nothing but its result.
      const bool is_for_thread_variable = to.fixed_address() && to.fixed_address() == value_of(Register::X0);
      for (const Register reg : arch::caller_saved) {
        if (reg == Register::X0 || !is_for_thread_variable) at(reg) = {};
      }
    }
    if (step.written_registers == 0) return;
    Known result;
    const auto number = static_cast<uint64_t>(from.value);
    if (step.operation == Operation::LoadAddress && from.fixed_address())
      result = {number > UINT16_MAX ? Sort::Address : Sort::Number, number};
    if (step.operation == Operation::Move) {
      if (from.kind == Operand::Kind::Immediate)
        result = {arm64::is_adrp(word) ? Sort::Address : Sort::Number, number};
      if (from.kind == Operand::Kind::Register) result = at(from.base);
      if (from.fixed_address() && from.size == 8) result = {Sort::Loaded, number};
    }
    at(to.base) = result;
  }

  // Where paths meet. A compiler keeps a register for one address, but numbers differ from path to path.
  void keep_addresses() {
    for (Known& known : registers_) {
      if (known.sort != Sort::Address) known = {};
    }
  }

 private:
  enum class Sort : uint8_t { Unknown, Number, Address, Loaded };
  struct Known {
    Sort sort = Sort::Unknown;
    uint64_t number = 0;
  };

  Known& at(Register reg) { return registers_[static_cast<size_t>(reg)]; }
  const Known& at(Register reg) const { return registers_[static_cast<size_t>(reg)]; }
  std::optional<uint64_t> value_of(Register reg) const {
    return at(reg).sort == Sort::Number || at(reg).sort == Sort::Address ? std::optional(at(reg).number)
                                                                         : std::nullopt;
  }

  std::array<Known, static_cast<size_t>(Register::None) + 1> registers_;
};

}  // namespace

std::optional<Instruction> decode_instruction(Bytes code, uint64_t address) {
  const auto word = load<uint32_t>(code, 0);
  if (!word || address % 4 != 0) return std::nullopt;
  const arm64::Steps steps = arm64::steps_of(*word, address);
  Instruction whole = steps.all.at(steps.principal);
  for (const Instruction& step : steps.all) whole.written_registers |= step.written_registers;
  return whole;
}

std::vector<Instruction> decode_steps(Bytes code, uint64_t address) {
  constexpr size_t max_pending_branches = 1024;
  std::vector<Instruction> all;
  std::set<uint64_t> labels;
  for (size_t at = 0; at + 4 <= code.size() && address % 4 == 0; at += 4) {
    const arm64::Steps steps = arm64::steps_of(load<uint32_t>(code, at).value_or(0), address + at);
    all.insert(all.end(), steps.all.begin(), steps.all.begin() + steps.count);
    if (const auto target = all.back().target()) labels.insert(*target);
  }

  KnownRegisters known;
  std::map<uint64_t, KnownRegisters> at_labels;
  bool is_reached = true;
  for (Instruction& step : all) {
    if (labels.erase(step.address) > 0) {
      if (const auto saved = at_labels.extract(step.address); saved && !is_reached) known = saved.mapped();
      known.keep_addresses();
    }
    const uint32_t word = load<uint32_t>(code, step.address - address).value_or(0);
    known.join_operands(step, word);
    known.execute(step, word);
    const auto target = step.operation == Operation::Call ? std::nullopt : step.target();
    if (target && *target > step.address && at_labels.size() < max_pending_branches)
      at_labels.try_emplace(*target, known);
    is_reached = step.falls_through();
  }
  return all;
}

}  // namespace clrprobe
