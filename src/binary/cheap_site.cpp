#include "binary/cheap_site.h"

#include <algorithm>

#include "arch/probing.h"
#include "binary/value_flow.h"

namespace clrprobe {
namespace {

std::optional<Register> holder_of(Register original, const MachineState& state) {
  if (original == Register::None || state[original] == TracedValue::on_entry(original)) return original;
  for (size_t number = 0; number < static_cast<size_t>(Register::None); ++number) {
    const auto holder = static_cast<Register>(number);
    if (state[holder] == TracedValue::on_entry(original)) return holder;
  }
  return std::nullopt;
}

}  // namespace

CheapSite cheapest_site_from(const CodeIndex& code, uint64_t address, std::vector<Register> values) {
  const std::vector<Instruction> body = code.instructions(code.function_at(address).value_or(Function()));
  std::set<std::optional<uint64_t>> labels;
  for (const Instruction& instruction : body) labels.insert(instruction.target());
  MachineState state = MachineState::at_probe(code);
  CheapSite site;
  for (auto next = std::ranges::find(body, address, &Instruction::address); next != body.end(); ++next) {
    // An instruction may be several steps, and a probe sees the registers before the first.
    if (next->address != site.address) {
      if (next->address != address && labels.contains(next->address)) break;
      site = {next->address, {}};
      for (const Register value : values) {
        if (const auto holder = holder_of(value, state)) site.registers.push_back(*holder);
      }
      if (site.registers.size() < values.size()) break;
    }
    if (is_emulated(*next)) return site;
    if (!next->falls_through() || next->operation == Operation::Call) break;
    state.execute(*next);
  }
  return {address, std::move(values)};
}

}  // namespace clrprobe
