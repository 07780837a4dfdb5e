#include "arch/unwinding.h"

#include <deque>
#include <unordered_set>

#include "arch/instruction.h"

namespace clrprobe {
namespace {

// A place on the stack, as a distance from rsp or rbp as they are at the start of the path.
struct StackPlace {
  UnwindRule::Kind base = UnwindRule::Kind::FromStackPointer;
  int64_t offset = 0;

  StackPlace plus(int64_t bytes) const { return {base, offset + bytes}; }
  bool operator==(const StackPlace&) const = default;
};

constexpr StackPlace first_frame_pointer{UnwindRule::Kind::FromFramePointer, 0};

class ReturnPath {
 public:
  ReturnPath(uint64_t start, bool is_after_call) : address(start) {
    if (is_after_call) first_call_ = stack_pointer_;
  }

  void execute(const Instruction& instruction) {
    const auto& [destination, source] = instruction.operands;
    if (instruction.operation == Operation::Call) {
      if (!first_call_) first_call_ = stack_pointer_;
    } else if (instruction.operation == Operation::Push) {
      move_stack_pointer(-8);
      if (destination.is_register(Register::Rbp)) pushed_ = {stack_pointer_, frame_pointer_, loaded_from_};
    } else if (instruction.operation == Operation::Pop || instruction.mnemonic == "leave") {
      if (instruction.operation != Operation::Pop) stack_pointer_ = frame_pointer_;
      if (instruction.writes(Register::Rbp)) load_frame_pointer(stack_pointer_);
      move_stack_pointer(8);
    } else if (instruction.writes(Register::Rsp)) {
      stack_pointer_ = result_of(instruction);
    } else if (instruction.writes(Register::Rbp)) {
      const bool is_load = instruction.operation == Operation::Move && source.is_memory();
      frame_pointer_ = result_of(instruction);
      load_frame_pointer(is_load ? place_of(source) : std::nullopt, frame_pointer_);
    }
  }

  std::optional<UnwindRule> rule_at_return() const {
    if (!stack_pointer_) return std::nullopt;
    const StackPlace cfa = stack_pointer_->plus(8);
    // A path that ran on after a call that never returns, into the next function, breaks the ABI's alignment.
    if (first_call_ && first_call_->base == cfa.base && (cfa.offset - first_call_->offset) % 16 != 0)
      return std::nullopt;
    if (cfa.offset < 8 || cfa.offset > INT32_MAX) return std::nullopt;
    UnwindRule rule{cfa.base, static_cast<int32_t>(cfa.offset)};
    if (frame_pointer_ == first_frame_pointer) return rule;
    if (!loaded_from_ || loaded_from_->base != cfa.base || loaded_from_->offset < 0 ||
        loaded_from_->offset >= cfa.offset)
      return std::nullopt;
    rule.saved_frame_pointer = static_cast<int32_t>(cfa.offset - loaded_from_->offset);
    return rule;
  }

  uint64_t address;

 private:
  using Place = std::optional<StackPlace>;

  void move_stack_pointer(int64_t bytes) {
    if (stack_pointer_) stack_pointer_ = stack_pointer_->plus(bytes);
  }

  void load_frame_pointer(Place from, Place otherwise = std::nullopt) {
    const bool undoes_push = from && from == pushed_.at;
    frame_pointer_ = undoes_push ? pushed_.value : otherwise;
    loaded_from_ = undoes_push ? pushed_.loaded_from : from;
  }

  // The value of a register operand, or the address of a memory operand.
  Place place_of(const Operand& operand) const {
    const Place base = operand.base == Register::Rsp   ? stack_pointer_
                       : operand.base == Register::Rbp ? frame_pointer_
                                                       : Place();
    return base && operand.index == Register::None ? Place(base->plus(operand.value)) : std::nullopt;
  }

  Place result_of(const Instruction& instruction) const {
    const auto& [destination, source] = instruction.operands;
    const Operation operation = instruction.operation;
    if (operation == Operation::LoadAddress ||
        (operation == Operation::Move && source.kind == Operand::Kind::Register))
      return place_of(source);
    const Place before = place_of(destination);
    if (!before || source.kind != Operand::Kind::Immediate) return std::nullopt;
    if (operation == Operation::Add) return before->plus(source.value);
    return operation == Operation::Subtract ? Place(before->plus(-source.value)) : std::nullopt;
  }

  Place stack_pointer_ = StackPlace();
  Place frame_pointer_ = first_frame_pointer;
  struct {
    Place at, value, loaded_from;
  } pushed_;           // The path's own push of rbp.
  Place loaded_from_;  // Where rbp's present value came from.
  Place first_call_;   // The stack pointer there.
};

}  // namespace

std::optional<UnwindRule> rule_by_return_path(const Memory& memory, uint64_t address,
                                              bool is_return_address) {
  constexpr size_t max_instructions = 2000;
  constexpr size_t max_instruction_bytes = 15;
  // Paths past a call go to the back, so that one with the fewest calls is found first.
  std::deque<ReturnPath> paths = {{address, is_return_address}};
  std::unordered_set<uint64_t> visited;
  while (!paths.empty() && visited.size() < max_instructions) {
    ReturnPath path = paths.front();
    paths.pop_front();
    if (!visited.insert(path.address).second) continue;
    const auto instruction =
        decode_instruction(memory.read_bytes(path.address, max_instruction_bytes), path.address);
    if (!instruction || instruction->mnemonic == "hlt") continue;
    if (instruction->operation == Operation::Return) {
      if (const auto rule = path.rule_at_return()) return rule;
    }
    path.execute(*instruction);
    const bool is_call = instruction->operation == Operation::Call;
    if (const auto target = instruction->target(); target && !is_call) {
      path.address = *target;
      paths.push_front(path);
    }
    path.address = instruction->end();
    if (instruction->falls_through()) paths.insert(is_call ? paths.end() : paths.begin(), path);
  }
  return std::nullopt;
}

}  // namespace clrprobe
