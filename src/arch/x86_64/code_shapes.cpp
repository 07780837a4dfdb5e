#include "arch/code_shapes.h"

#include <algorithm>
#include <bitset>
#include <cstring>

namespace clrprobe {

StubTarget decode_stub(const Memory& memory, uint64_t address) {
  const std::vector<uint8_t> bytes = memory.read_bytes(address, 24);
  const std::vector<Instruction> code = decode_instructions(bytes, address);
  if (code.empty()) return {};
  const auto value_of = [&memory](const Operand& operand) -> uint64_t {
    if (operand.kind == Operand::Kind::Immediate) return operand.value;
    return memory.read<uint64_t>(operand.fixed_address().value_or(0)).value_or(0);
  };
  const auto loads = [&code](size_t index, Register reg) {
    return index < code.size() && code[index].operation == Operation::Move &&
           code[index].operands[0].is_register(reg);
  };
  const bool starts_with_jump = code[0].operation == Operation::Jump;

  // Precodes pass their MethodDesc in r10: the stub kind at once, the fixup kind after a first jump.
  if (loads(0, Register::R10)) return {.method = value_of(code[0].operands[1])};
  if (starts_with_jump && loads(1, Register::R10)) return {.method = value_of(code[1].operands[1])};
  // Before .NET 7 a fixup precode is a call or jump, a mark and two indexes. Its group ends in a base.
  if (code[0].length == 5 && code[0].target() && bytes.size() >= 8 &&
      (bytes[5] == 0x5e || bytes[5] == 0x5f)) {
    const auto base = memory.read<uint64_t>(address + 8 * (bytes[7] + 1));
    return {.method = base ? *base + 8 * bytes[6] : 0};
  }
  // A call counting stub loads a counter's address, counts down, and goes on to the code while it is not
  // zero.
  if (loads(0, Register::Rax) && code.size() > 3 && code[1].mnemonic == "dec")
    return {.next = value_of(code[code[2].mnemonic == "jnz" ? 2 : 3].operands[0])};
  if (starts_with_jump) return {.next = value_of(code[0].operands[0])};
  if (loads(0, Register::Rax) && code.size() > 1 && code[1].operation == Operation::Jump &&
      code[1].operands[0].is_register(Register::Rax)) {
    return {.next = value_of(code[0].operands[1])};
  }
  return {};
}

// It begins with the store that it stands for.
bool is_write_barrier(const Memory& memory, uint64_t address) {
  constexpr std::array<uint8_t, 3> store_rsi_at_rdi = {0x48, 0x89, 0x37};
  return memory.read<std::array<uint8_t, 3>>(address) == store_rsi_at_rdi;
}

// It always sets up rbp and saves nothing else.
std::optional<bool> has_unoptimized_prologue(const Memory& memory, uint64_t start) {
  const auto prologue = decode_instructions(memory.read_bytes(start, 16), start);
  if (prologue.size() < 2) return std::nullopt;
  return prologue[0].operation == Operation::Push && prologue[0].operands[0].is_register(Register::Rbp) &&
         (prologue[1].operation != Operation::Push || prologue[1].operands[0].is_register(Register::Rax));
}

void scan_for_references(Bytes code, uint64_t address, std::span<const uint64_t> targets,
                         const std::function<void(uint64_t)>& visit) {
  // A displacement counts from the end of its instruction, which an immediate may still follow.
  constexpr std::array immediate_sizes = {0, 1, 2, 4};
  std::vector<uint64_t> apparent_targets;
  std::bitset<1 << 16> filter;
  for (const uint64_t target : targets) {
    for (const int size : immediate_sizes) {
      apparent_targets.push_back(target - size);
      filter[static_cast<uint16_t>(target - size)] = true;
    }
  }
  std::ranges::sort(apparent_targets);
  for (size_t at = 0; at + 4 <= code.size(); ++at) {
    int32_t displacement = 0;
    std::memcpy(&displacement, code.data() + at, sizeof displacement);
    const uint64_t apparent = address + at + 4 + displacement;
    if (filter[static_cast<uint16_t>(apparent)] && std::ranges::binary_search(apparent_targets, apparent))
      visit(address + at);
  }
}

std::vector<uint64_t> places_of_constant(Bytes code, uint64_t address, uint32_t constant) {
  std::vector<uint64_t> places;
  for (size_t at = 0; at < code.size(); ++at) {
    const void* match = memmem(code.data() + at, code.size() - at, &constant, sizeof constant);
    if (!match) break;
    at = static_cast<const uint8_t*>(match) - code.data();
    places.push_back(address + at);
  }
  return places;
}

bool may_mention(Bytes code, uint8_t number) {
  return std::ranges::count(code, number) > 0;
}

// The vector of blocks is the second word of the thread's control block.
std::optional<std::vector<int64_t>> path_to_thread_variable(const Memory& memory, uint64_t slot,
                                                            bool is_musl) {
  return path_through_blocks(memory, slot, 8, is_musl);
}

// No vector register survives a call, so after the last one each double is loaded anew from the frame.
std::map<size_t, FrameSlot> doubles_passed_by(Bytes caller, uint64_t address, const Instruction& call) {
  std::map<size_t, FrameSlot> sources;
  for (const Instruction& instruction : decode_instructions(caller.first(call.address - address), address)) {
    if (instruction.operation == Operation::Call) sources.clear();
    const Operand& from = instruction.operands[1];
    const std::string text =
        instruction_text(caller.subspan(instruction.address - address), instruction.address);
    const size_t destination = text.find(" xmm");
    if (destination != text.find(' ') || instruction.operands[0].is_memory()) continue;
    if (destination == std::string::npos) continue;
    const auto number = static_cast<size_t>(std::atoi(text.c_str() + destination + 4));
    sources.erase(number);
    if (!text.starts_with("mov") || !from.is_memory() || from.base != Register::Rbp ||
        from.index != Register::None)
      continue;
    // Before a tail call the frame pointer has been popped; it pointed just below the return address.
    sources[number] = call.operation == Operation::Call ? FrameSlot{Register::Rbp, from.value}
                                                        : FrameSlot{Register::Rsp, from.value - 8};
  }
  return sources;
}

}  // namespace clrprobe
