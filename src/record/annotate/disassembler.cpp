#include "record/annotate/disassembler.h"

#include <fmt/core.h>

#include <algorithm>

#include "arch/code_shapes.h"
#include "base/text.h"

namespace clrprobe {
namespace {

// What starts no instruction becomes one of its own, without a mnemonic.
std::vector<Instruction> decode_all(Bytes code, uint64_t start) {
  std::vector<Instruction> all;
  for (uint64_t offset = 0; offset < code.size(); offset += all.back().length) {
    all.push_back(
        decode_instruction(code.subspan(offset), start + offset)
            .value_or(Instruction{.address = start + offset, .length = arch::instruction_alignment}));
  }
  return all;
}

// By address. A call of the body's own start is recursion, and is named like any other call.
std::map<uint64_t, uint32_t> number_jump_targets(const std::vector<Instruction>& all) {
  std::map<uint64_t, uint32_t> labels;
  for (const Instruction& instruction : all) {
    const auto target = instruction.target();
    if (!target || (instruction.operation == Operation::Call && *target == all.front().address)) continue;
    if (std::ranges::binary_search(all, *target, {}, &Instruction::address)) labels[*target] = 0;
  }
  uint32_t number = 0;
  for (auto& [address, label] : labels) label = ++number;
  return labels;
}

// The JIT reaches a far callee, or an interface's dispatch cell, through a register that it has just loaded.
void track_constants(const Instruction& instruction, std::map<Register, uint64_t>& constants) {
  std::erase_if(constants, [&](const auto& known) {
    return instruction.operation == Operation::Call || instruction.writes(known.first);
  });
  const auto& [destination, source] = instruction.operands;
  if (destination.kind != Operand::Kind::Register) return;
  if ((instruction.operation == Operation::Move && source.kind == Operand::Kind::Immediate) ||
      (instruction.operation == Operation::LoadAddress && source.fixed_address())) {
    constants[destination.base] = source.value;
  }
}

}  // namespace

std::string Disassembler::callee_of(const Instruction& transfer, const Constants& constants) {
  const Operand& operand = transfer.operands[0];
  uint64_t address = operand.value;
  if (operand.base != Register::None) {
    const auto known = constants.find(operand.base);
    if (known == constants.end()) return "";
    address += known->second;
  }
  if (operand.index != Register::None || operand.thread_relative) return "";
  if (operand.is_memory()) address = target_.process().read<uint64_t>(address).value_or(0);
  const std::string name = target_.symbolizer().call_target_name(address).value_or("");
  return name == "[stub]" && is_write_barrier(target_.process(), address) ? "[write barrier]" : name;
}

void Disassembler::add_places(std::vector<ListedInstruction>& listed, uint64_t start) {
  std::string previous;
  for (ListedInstruction& instruction : listed) {
    const Frame frame = target_.symbolizer().code_at({start + instruction.offset}).frame;
    const bool has_il = frame.kind == FrameKind::Application || frame.kind == FrameKind::Framework;
    if (!has_il && instruction.offset == 0) return;
    if (frame.line == 0 && frame.il_offset < 0) continue;
    const std::string place = frame.line != 0 ? fmt::format("{}:{}", base_name(frame.file), frame.line)
                                              : fmt::format("IL_{:04x}", frame.il_offset);
    if (place == std::exchange(previous, place)) continue;
    instruction.place = place;
    if (frame.line != 0) instruction.source = sources_.line(frame.file, frame.line);
  }
}

std::vector<ListedInstruction> Disassembler::list(Bytes code, uint64_t start, bool is_live) {
  const std::vector<Instruction> all = decode_all(code, start);
  const std::map<uint64_t, uint32_t> labels = number_jump_targets(all);
  const auto label_at = [&labels](uint64_t address) {
    return labels.contains(address) ? labels.at(address) : 0;
  };
  std::map<uint64_t, Instruction> with_whole_operands;
  for (const Instruction& step : decode_steps(code, start)) with_whole_operands[step.address] = step;
  std::vector<ListedInstruction> listed;
  Constants constants;
  for (const Instruction& instruction : all) {
    ListedInstruction& row = listed.emplace_back();
    row.offset = instruction.address - start;
    row.label = label_at(instruction.address);
    row.jumps_to = label_at(instruction.target().value_or(0));
    row.text = instruction_text(code.subspan(row.offset), instruction.address);
    if (row.text.empty()) row.text = fmt::format("db {:#x}", code[row.offset]);

    if (row.label != 0) constants.clear();
    const Instruction& whole =
        with_whole_operands.try_emplace(instruction.address, instruction).first->second;
    const bool transfers = instruction.target() || instruction.operation == Operation::Call ||
                           instruction.operation == Operation::Jump;
    if (row.jumps_to != 0) {
      row.text.erase(std::min(row.text.rfind(' '), row.text.size()));
    } else if (transfers && is_live) {
      row.callee = callee_of(whole, constants);
    }
    track_constants(whole, constants);
  }
  if (is_live) add_places(listed, start);
  return listed;
}

}  // namespace clrprobe
