#include "runtime/alloc/tick_sites.h"

#include <algorithm>

#include "binary/value_flow.h"

namespace clrprobe {
namespace {

constexpr int64_t tick_threshold = 100 * 1024 + 1;
constexpr int64_t verbose_level = 5;
constexpr int64_t gc_keyword = 1;
// FireGCAllocationTick_V3, later _V4, in IGCToCLREventSink (gc/gcinterface.ee.h).
constexpr int64_t sink_method_offset = 0x70;

// Recognises "level >= verbose && keywords & GC", however it is spelled. The keywords lie 8 bytes after the
// level.
class GateWatcher {
 public:
  void see(const Instruction& instruction, const MachineState& state) {
    const auto& [first, second] = instruction.operands;
    const auto global = state.value_of(first).global();
    if (instruction.operation == Operation::Compare &&
        (second.is_immediate(verbose_level) || second.is_immediate(verbose_level - 1))) {
      level_ = global;
    }
    if (instruction.operation == Operation::Test || instruction.operation == Operation::And) {
      const bool tests_bit = state.value_of(second).as_constant() == gc_keyword ||
                             state.value_of(first).as_constant() == gc_keyword;
      const auto keywords = global ? global : state.value_of(second).global();
      if (tests_bit && keywords) keywords_ = keywords;
    }
  }
  bool passed() const {
    return level_ && keywords_ && (*keywords_ == *level_ + 8 || *level_ == *keywords_ + 8);
  }

 private:
  std::optional<uint64_t> level_;
  std::optional<uint64_t> keywords_;
};

// From .NET 6, gc_heap::fire_etw_allocation_event(bytes, generation, object, size) is called at every
// tick and holds the gate. For server GC it has `this` before those arguments.
std::optional<TickSite> as_gate_function(const CodeIndex& code, const Function& function) {
  GateWatcher gate;
  std::optional<TickSite> site;
  trace_values(code, function, [&](const Instruction& instruction, const MachineState& state) {
    gate.see(instruction, state);
    const bool transfers =
        instruction.operation == Operation::Call || instruction.operation == Operation::Jump;
    if (!transfers || !gate.passed() ||
        state.value_of(instruction.operands[0]).last_load() != sink_method_offset)
      return;
    for (const size_t first : {0, 1}) {
      if (state[Register::Rsi] == TracedValue::on_entry(argument_registers[first]) &&
          state[Register::R9] == TracedValue::on_entry(argument_registers[first + 3])) {
        site = {function.start, argument_registers[first], argument_registers[first + 1],
                argument_registers[first + 3]};
      }
    }
  });
  return site;
}

// Up to .NET 5 the gate is in gc_heap::try_allocate_more_space(context, size, ...), straight after the
// jump that skips it while the running amount is below the threshold.
void add_inline_sites(const CodeIndex& code, const Function& function, std::vector<TickSite>& sites) {
  constexpr uint64_t max_gate_bytes = 64;
  std::optional<Instruction> comparison;
  std::optional<TickSite> site;
  GateWatcher gate;
  Register passed_in_rsi = Register::None;
  Register passed_in_rdx = Register::None;
  trace_values(code, function, [&](const Instruction& instruction, const MachineState& state) {
    const auto& [first, second] = instruction.operands;
    if (instruction.operation == Operation::Compare && second.is_immediate(tick_threshold))
      comparison = instruction;
    if (comparison && comparison->end() == instruction.address && instruction.mnemonic == "jb") {
      site = {.address = instruction.end(), .bytes = comparison->operands[0].base};
      gate = {};
      passed_in_rsi = passed_in_rdx = Register::None;
    }
    if (!site || instruction.address > site->address + max_gate_bytes) return;
    gate.see(instruction, state);
    if (instruction.operation == Operation::Move && second.kind == Operand::Kind::Register &&
        first.size == 4) {
      if (first.is_register(Register::Rsi)) passed_in_rsi = second.base;
      if (first.is_register(Register::Rdx)) passed_in_rdx = second.base;
    }
    if (instruction.operation != Operation::Call) return;
    // The generation is the call's one 32-bit argument.
    site->generation = passed_in_rdx != Register::None ? passed_in_rdx : passed_in_rsi;
    if (gate.passed() && site->generation != Register::None) sites.push_back(*site);
    site.reset();
  });
}

}  // namespace

std::vector<TickSite> find_tick_sites(const CodeIndex& code) {
  std::vector<TickSite> sites;
  const auto threshold = static_cast<uint32_t>(tick_threshold);
  for (const Function& function :
       code.functions_holding({reinterpret_cast<const uint8_t*>(&threshold), sizeof threshold})) {
    add_inline_sites(code, function, sites);
  }
  if (!sites.empty()) return sites;

  const auto may_hold_gate = [](Bytes bytes) {
    return bytes.size() >= 64 && bytes.size() <= 256 && std::ranges::count(bytes, sink_method_offset) > 0 &&
           std::ranges::count(bytes, verbose_level) + std::ranges::count(bytes, verbose_level - 1) > 0;
  };
  for (const Function& function : code.functions_where(may_hold_gate)) {
    if (const auto site = as_gate_function(code, function)) sites.push_back(*site);
  }
  return sites;
}

}  // namespace clrprobe
