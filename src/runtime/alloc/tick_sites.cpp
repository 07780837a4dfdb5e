#include "runtime/alloc/tick_sites.h"

#include <algorithm>

#include "arch/code_shapes.h"
#include "binary/cheap_site.h"
#include "binary/value_flow.h"
#include "runtime/event_gate.h"
#include "runtime/withheld.h"

namespace clrprobe {
namespace {

constexpr int64_t tick_threshold = 100 * 1024 + 1;
constexpr int64_t verbose_level = 5;
constexpr int64_t gc_keyword = 1;
// FireGCAllocationTick_V3, later _V4, in IGCToCLREventSink (gc/gcinterface.ee.h).
constexpr int64_t sink_method_offset = 0x70;

// The variable that the instruction compares with the verbose level.
std::optional<uint64_t> level_tested_by(const Instruction& comparison, const MachineState& state) {
  const auto& [first, second] = comparison.operands;
  const bool is_verbose = second.is_immediate(verbose_level) || second.is_immediate(verbose_level - 1);
  return is_verbose ? state.value_of(first).global() : std::nullopt;
}

// Recognises "level >= verbose && keywords & GC", however it is spelled. The keywords lie 8 bytes after the
// level.
class GateWatcher {
 public:
  void see(const Instruction& instruction, const MachineState& state) {
    const auto& [first, second] = instruction.operands;
    const auto global = state.value_of(first).global();
    if (instruction.operation == Operation::Compare) {
      if (const auto level = level_tested_by(instruction, state)) level_ = level;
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

// In .NET 6 to 10, gc_heap::fire_etw_allocation_event(bytes, generation, object, size) is called at every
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
      if (state[arch::argument(1)] == TracedValue::on_entry(arch::argument(first)) &&
          state[arch::argument(5)] == TracedValue::on_entry(arch::argument(first + 3))) {
        site = {function.start, state[arch::argument(1)], TracedValue::on_entry(arch::argument(first + 1)),
                state[arch::argument(5)], TracedValue::on_entry(arch::argument(first + 2))};
      }
    }
  });
  return site;
}

// Each of its values is in a register, or not known.
TickSite at_least_cost(const CodeIndex& code, TickSite site) {
  const std::array values{&site.bytes, &site.generation, &site.object_size, &site.object};
  std::vector<Register> registers;
  registers.reserve(values.size());
  for (const TracedValue* value : values)
    registers.push_back(value->known() ? static_cast<Register>(value->source) : Register::None);
  const CheapSite cheap = cheapest_site_from(code, site.address, registers);
  site.address = cheap.address;
  for (size_t i = 0; i < values.size(); ++i) {
    if (values[i]->known()) *values[i] = TracedValue::on_entry(cheap.registers[i]);
  }
  return site;
}

// Up to .NET 5 the gate is in gc_heap::try_allocate_more_space(context, size, ...), straight after the
// jump that skips it while the running amount is below the threshold.
void add_inline_sites(const CodeIndex& code, const Function& function, std::vector<TickSite>& sites) {
  constexpr uint64_t max_gate_bytes = 64;
  std::optional<Instruction> comparison;
  std::optional<TickSite> site;
  GateWatcher gate;
  Register passed_second = Register::None;
  Register passed_third = Register::None;
  trace_values(code, function, [&](const Instruction& instruction, const MachineState& state) {
    const auto& [first, second] = instruction.operands;
    if (instruction.operation == Operation::Compare && second.is_immediate(tick_threshold))
      comparison = instruction;
    if (comparison && comparison->end() == instruction.address && instruction.condition == Condition::Below) {
      site = {.address = instruction.end(), .bytes = TracedValue::on_entry(comparison->operands[0].base)};
      gate = {};
      passed_second = passed_third = Register::None;
    }
    if (!site || instruction.address > site->address + max_gate_bytes) return;
    gate.see(instruction, state);
    if (instruction.operation == Operation::Move && second.kind == Operand::Kind::Register &&
        first.size == 4) {
      if (first.is_register(arch::argument(1))) passed_second = second.base;
      if (first.is_register(arch::argument(2))) passed_third = second.base;
    }
    if (instruction.operation != Operation::Call) return;
    // The generation is the call's one 32-bit argument.
    const Register generation = passed_third != Register::None ? passed_third : passed_second;
    site->generation = TracedValue::on_entry(generation);
    if (gate.passed() && generation != Register::None) sites.push_back(at_least_cost(code, *site));
    site.reset();
  });
}

// The gates in a function that guard the sink's tick. A site is the branch on the level, which the kernel
// emulates, and its values are those that the sink would be given: (this, bytes, generation, heap, object,
// size). Gives the address of the level, if there was a gate.
std::optional<uint64_t> add_copied_gates(const CodeIndex& code, const Function& function,
                                         std::vector<TickSite>& sites) {
  std::optional<uint64_t> tested;
  std::optional<uint64_t> level;
  trace_values(code, function, [&](const Instruction& instruction, const MachineState& state) {
    if (instruction.operation == Operation::Compare && (!tested || instruction.condition == Condition::Other))
      tested = level_tested_by(instruction, state);
    if (instruction.operation != Operation::Branch || !tested) return;
    const auto call = call_behind_gate(code, instruction.address, MachineState::at_probe(code));
    if (call && call->slot == sink_method_offset) {
      level = tested;
      sites.push_back({instruction.address, call->state[arch::argument(1)], call->state[arch::argument(2)],
                       call->state[arch::argument(5)], call->state[arch::argument(4)]});
    }
    tested.reset();
  });
  return level;
}

// From .NET 11 that function is inlined some twenty times. One copy leads to the level, and the level to all.
std::vector<TickSite> find_copied_gates(const CodeIndex& code, const std::vector<Function>& with_threshold) {
  std::vector<TickSite> sites;
  std::optional<uint64_t> level;
  for (auto function = with_threshold.begin(); !level && function != with_threshold.end(); ++function)
    level = add_copied_gates(code, *function, sites);
  if (!level) return {};

  sites.clear();
  for (const Function& function : code.functions_using(*level)) add_copied_gates(code, function, sites);
  const auto is_readable = [](const TracedValue& value) {
    return value.as_constant() || value.origin == TracedValue::Origin::EntryRegister;
  };
  const bool are_whole = std::ranges::all_of(sites, [&](const TickSite& site) {
    return is_readable(site.bytes) && is_readable(site.generation) && is_readable(site.object_size);
  });
  return are_whole ? sites : std::vector<TickSite>();
}

}  // namespace

std::vector<TickSite> find_tick_sites(const CodeIndex& code) {
  std::vector<TickSite> sites;
  if (is_withheld("tick")) return sites;
  const std::vector<Function> with_threshold = code.functions_holding(tick_threshold);
  for (const Function& function : with_threshold) add_inline_sites(code, function, sites);
  if (sites.empty()) sites = find_copied_gates(code, with_threshold);
  if (!sites.empty()) return sites;

  const auto may_hold_gate = [](Bytes bytes) {
    return bytes.size() >= 64 && bytes.size() <= 256 && may_mention(bytes, sink_method_offset) &&
           (may_mention(bytes, verbose_level) || may_mention(bytes, verbose_level - 1));
  };
  for (const Function& function : code.functions_where(may_hold_gate)) {
    if (const auto site = as_gate_function(code, function)) sites.push_back(at_least_cost(code, *site));
  }
  return sites;
}

}  // namespace clrprobe
