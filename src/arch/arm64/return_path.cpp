#include "arch/unwinding.h"

#include <deque>
#include <map>
#include <unordered_set>

#include "arch/instruction.h"

namespace clrprobe {
namespace {

// A register as it is at the start of the path, plus an offset; or the word that lies there.
struct PathValue {
  Register origin = Register::None;
  int64_t offset = 0;
  bool is_loaded = false;

  bool operator==(const PathValue&) const = default;
  bool operator<(const PathValue& other) const {
    return std::tie(origin, offset, is_loaded) < std::tie(other.origin, other.offset, other.is_loaded);
  }
};

class PathToExit {
 public:
  PathToExit(uint64_t start, bool is_after_call) : address(start) {
    for (const Register reg : {Register::Fp, Register::Lr, Register::Sp}) values_[reg] = {reg};
    if (is_after_call) values_[Register::Lr] = {};
  }

  void execute(const Instruction& step) {
    const auto& [to, from] = step.operands;
    if (step.operation == Operation::Call) values_[Register::Lr] = {};
    if (step.operation == Operation::Move && to.is_memory() && values_.contains(from.base))
      stored_[place_of(to)] = values_[from.base];
    if (step.written_registers == 0 || !values_.contains(to.base)) return;
    PathValue result = step.operation == Operation::Move || step.operation == Operation::LoadAddress
                           ? place_of(from)
                           : PathValue();
    if (step.operation == Operation::Move && from.is_memory() && result.origin != Register::None)
      result = stored_.contains(result) ? stored_[result] : PathValue{result.origin, result.offset, true};
    values_[to.base] = result;
  }

  std::optional<UnwindRule> rule_at_exit() const {
    const PathValue cfa = values_.at(Register::Sp);
    const auto distance_of = [&](Register reg) -> int64_t {
      const PathValue value = values_.at(reg);
      if (value == PathValue{reg}) return 0;
      return value.is_loaded && value.origin == cfa.origin && value.offset >= 0 && value.offset < cfa.offset
                 ? cfa.offset - value.offset
                 : -1;
    };
    if (cfa.is_loaded || (cfa.origin != Register::Sp && cfa.origin != Register::Fp) || cfa.offset < 0 ||
        cfa.offset > INT32_MAX || distance_of(Register::Fp) < 0 || distance_of(Register::Lr) < 0)
      return std::nullopt;
    return UnwindRule{
        cfa.origin == Register::Sp ? UnwindRule::Kind::FromStackPointer : UnwindRule::Kind::FromFramePointer,
        static_cast<int32_t>(cfa.offset), static_cast<int32_t>(distance_of(Register::Fp)),
        static_cast<int32_t>(distance_of(Register::Lr))};
  }

  uint64_t address;

 private:
  // The value of a register operand, or the address of a memory operand.
  PathValue place_of(const Operand& operand) const {
    const auto base = values_.find(operand.base);
    if (base == values_.end() || base->second.origin == Register::None || base->second.is_loaded ||
        operand.index != Register::None)
      return {};
    return {base->second.origin, base->second.offset + operand.value};
  }

  std::map<Register, PathValue> values_;
  std::map<PathValue, PathValue> stored_;
};

// The vDSO's return from a signal handler has no unwind information.
bool is_signal_return(const Memory& memory, uint64_t address) {
  constexpr std::array<uint32_t, 2> rt_sigreturn = {0xd2801168, 0xd4000001};
  return memory.read<std::array<uint32_t, 2>>(address) == rt_sigreturn ||
         memory.read<std::array<uint32_t, 2>>(address - 4) == rt_sigreturn;
}

std::optional<UnwindRule> rule_by_path(const Memory& memory, PathToExit first, size_t max_instructions,
                                       bool follows_jumps) {
  // Paths past a call go to the back, so that one with the fewest calls is found first.
  std::deque<PathToExit> paths = {std::move(first)};
  std::unordered_set<uint64_t> visited;
  while (!paths.empty() && visited.size() < max_instructions) {
    PathToExit path = std::move(paths.front());
    paths.pop_front();
    if (!visited.insert(path.address).second) continue;
    const auto steps = decode_steps(memory.read_bytes(path.address, 4), path.address);
    if (steps.empty()) continue;
    const Instruction& last = steps.back();
    const bool is_call = last.operation == Operation::Call;
    const auto target = is_call ? std::nullopt : last.target();
    // A jump through a register leaves if it is x16 or x17, as in the PLT; any other may be a switch.
    const bool is_tail_call =
        last.operation == Operation::Jump &&
        (!follows_jumps || (!target && static_cast<int>(last.operands[0].base) / 2 == 8));
    if (last.operation == Operation::Return || is_tail_call) {
      if (const auto rule = path.rule_at_exit()) return rule;
    }
    for (const Instruction& step : steps) path.execute(step);
    if (target && follows_jumps) {
      path.address = *target;
      paths.push_front(path);
    }
    path.address = last.end();
    if (last.falls_through()) paths.insert(is_call ? paths.end() : paths.begin(), std::move(path));
  }
  return std::nullopt;
}

}  // namespace

std::optional<UnwindRule> rule_by_return_path(const Memory& memory, uint64_t address,
                                              bool is_return_address) {
  if (is_signal_return(memory, address)) return UnwindRule{.kind = UnwindRule::Kind::SignalFrame};
  return rule_by_path(memory, {address, is_return_address}, 2000, true);
}

std::optional<UnwindRule> stub_rule_at(const Memory& memory, uint64_t address) {
  return rule_by_path(memory, {address, false}, 64, false);
}

std::optional<UnwindRule> rule_by_prologue(const Memory& memory, uint64_t start, uint64_t address,
                                           bool is_return_address) {
  return address == start ? UnwindRule() : rule_by_return_path(memory, address, is_return_address);
}

}  // namespace clrprobe
