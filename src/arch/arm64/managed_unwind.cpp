// On Linux too, the JIT describes its prologues and epilogues in the .xdata of Windows on Arm, with one code
// for each instruction (jit/unwindarm64.cpp).
#include "arch/unwinding.h"

#include <algorithm>
#include <utility>

#include "arch/arm64/decoder.h"

namespace clrprobe {
namespace {

constexpr uint8_t end_code = 0xe4;
constexpr uint8_t end_of_fragment_code = 0xe5;
constexpr uint8_t save_next_code = 0xe6;

struct UnwindData {
  std::vector<uint32_t> epilogues;
  std::optional<uint32_t> last_epilogue;  // In place of those: the index of its codes.
  std::vector<uint8_t> codes;
  uint64_t end = 0;
};

std::optional<UnwindData> read_unwind_data(const Memory& memory, uint64_t address) {
  const auto header = memory.read<std::array<uint32_t, 2>>(address);
  if (!header || address % 4 != 0) return std::nullopt;
  const auto [first, extension] = *header;
  const bool is_extended = first >> 22 == 0;
  const uint32_t epilogues = is_extended ? arm64::bits_of(extension, 0, 16) : arm64::bits_of(first, 22, 5);
  const size_t code_bytes = size_t{4} * (is_extended ? arm64::bits_of(extension, 16, 8) : first >> 27);
  UnwindData data;
  if (arm64::bits_of(first, 21, 1)) data.last_epilogue = epilogues;
  const size_t scope_bytes = data.last_epilogue ? 0 : size_t{4} * epilogues;
  address += is_extended ? 8 : 4;
  data.end = address + scope_bytes + code_bytes;
  const std::vector<uint8_t> rest = memory.read_bytes(address, scope_bytes + code_bytes);
  if (rest.size() != scope_bytes + code_bytes) return std::nullopt;
  for (size_t at = 0; at < scope_bytes; at += 4)
    data.epilogues.push_back(load<uint32_t>(rest, at).value_or(0));
  data.codes.assign(rest.begin() + static_cast<ptrdiff_t>(scope_bytes), rest.end());
  return data;
}

// Each as a number, with its first byte on top.
std::vector<uint32_t> codes_from(const UnwindData& data, size_t index) {
  std::vector<uint32_t> codes;
  while (index < data.codes.size() && data.codes[index] != end_code) {
    const uint8_t first = data.codes[index];
    const size_t size = first == 0xe0 ? 4 : (first >= 0xc0 && first < 0xe0) || first == 0xe2 ? 2 : 1;
    uint32_t& code = codes.emplace_back(0);
    for (size_t i = 0; i < size && index < data.codes.size(); ++i)
      code |= uint32_t{data.codes[index++]} << (24 - 8 * i);
  }
  return codes;
}

size_t instructions_of(const std::vector<uint32_t>& codes) {
  return std::ranges::find(codes, uint32_t{end_of_fragment_code} << 24) - codes.begin();
}

// Undoes a frame, keeping the stack pointer as a distance from sp or fp as they are now.
class CodeUndo {
 public:
  bool undo(uint32_t code) {
    const auto field = [code](int lowest, int count) { return int64_t{arm64::bits_of(code, lowest, count)}; };
    const uint32_t first = code >> 24;
    // It saved the pair after that of the code which follows; after x27 and x28 that is fp and lr.
    if (first == save_next_code) return ++later_pairs_ > 0;
    const int64_t pairs = 1 + std::exchange(later_pairs_, 0);
    const auto restore_pair = [&](int64_t number, int64_t offset) {
      for (int64_t i = 0; i < 2 * pairs; ++i) restore(number + i, offset + 8 * i);
      return true;
    };
    if (first < 0x20) return release(16 * field(24, 5));
    if (first < 0x40) return restore_pair(19, 0) && release(8 * field(24, 5));
    if (first < 0x80) return restore_pair(29, 8 * field(24, 6));
    if (first < 0xc0) return restore_pair(29, 0) && release(8 * (field(24, 6) + 1));
    if (first < 0xc8) return release(16 * field(16, 11));
    if (first < 0xcc) return restore_pair(19 + field(22, 4), 8 * field(16, 6));
    if (first < 0xd0) return restore_pair(19 + field(22, 4), 0) && release(8 * (field(16, 6) + 1));
    if (first < 0xd4) return restore(19 + field(22, 4), 8 * field(16, 6));
    if (first < 0xd6) return restore(19 + field(21, 4), 0) && release(8 * (field(16, 5) + 1));
    if (first < 0xd8)
      return restore(19 + 2 * field(22, 3), 8 * field(16, 6)) && restore(30, 8 * field(16, 6) + 8);
    // The rest up to here are of floating-point registers.
    if (first == 0xda || first == 0xdb) return release(8 * (field(16, 6) + 1));
    if (first < 0xde) return true;
    if (first == 0xde) return release(8 * (field(16, 5) + 1));
    if (first == 0xe0) return release(16 * field(0, 24));
    if (first == 0xe1 || first == 0xe2) {
      kind_ = UnwindRule::Kind::FromFramePointer;
      stack_pointer_ = -8 * field(16, 8);
      return true;
    }
    // nop, and the signing of the return address.
    return first == 0xe3 || first == end_of_fragment_code || first == 0xfc;
  }

  SavedRegisters saved_registers() const {
    SavedRegisters saved = places_;
    for (auto& [reg, place] : saved) place = stack_pointer_ - place;
    return saved;
  }

  std::optional<UnwindRule> rule() const {
    if (stack_pointer_ < 0 || stack_pointer_ > INT32_MAX) return std::nullopt;
    SavedRegisters saved = saved_registers();
    return UnwindRule{kind_, static_cast<int32_t>(stack_pointer_), static_cast<int32_t>(saved[Register::Fp]),
                      static_cast<int32_t>(saved[Register::Lr])};
  }

 private:
  bool release(int64_t bytes) {
    stack_pointer_ += bytes;
    return true;
  }
  bool restore(int64_t number, int64_t offset) {
    if (number <= 30) places_[static_cast<Register>(number)] = stack_pointer_ + offset;
    return true;
  }

  UnwindRule::Kind kind_ = UnwindRule::Kind::FromStackPointer;
  int64_t stack_pointer_ = 0;
  int64_t later_pairs_ = 0;
  std::map<Register, int64_t> places_;
};

std::optional<CodeUndo> undo_codes(const std::vector<uint32_t>& codes, size_t skipped) {
  CodeUndo frame;
  for (size_t i = skipped; i < codes.size(); ++i) {
    if (!frame.undo(codes[i])) return std::nullopt;
  }
  return frame;
}

std::optional<UnwindRule> rule_of_codes(const std::vector<uint32_t>& codes, size_t skipped) {
  const auto frame = undo_codes(codes, skipped);
  return frame ? frame->rule() : std::nullopt;
}

// A body for on-stack replacement begins with the frame of the one that it replaces, for which it has a code
// and no instruction.
bool begins_with_inherited_frame(const Memory& memory, const std::vector<uint32_t>& prologue,
                                 uint64_t start) {
  const uint32_t first = prologue.empty() ? UINT32_MAX : prologue.back() >> 24;
  const bool allocates = first < 0x20 || (first >= 0xc0 && first < 0xc8) || first == 0xe0;
  const auto instruction = decode_instruction(memory.read_bytes(start, 4), start);
  if (!allocates || !instruction) return false;
  const int32_t allocated = rule_of_codes({prologue.back()}, 0).value_or(UnwindRule()).cfa_offset;
  return !instruction->operands[0].is_register(Register::Sp) || instruction->operands[1].value != -allocated;
}

}  // namespace

RuntimeFunction runtime_function_of(const RuntimeFunctionEntry& entry, const Memory& memory, uint64_t base) {
  const uint32_t header =
      entry.unwind_info == 0 ? 0 : memory.read<uint32_t>(base + entry.unwind_info).value_or(0);
  return {entry.begin, entry.begin + 4 * arm64::bits_of(header, 0, 18), entry.unwind_info};
}

std::optional<UnwindRule> managed_rule_at(const Memory& memory, const ManagedFunction& function,
                                          uint64_t address, bool is_return_address) {
  const auto data = read_unwind_data(memory, function.base + function.part.unwind_info);
  if (!data) return std::nullopt;
  const uint64_t start = function.base + function.part.begin;
  const uint64_t executed = (address - start) / 4;
  const std::vector<uint32_t> prologue = codes_from(*data, 0);
  const size_t length =
      instructions_of(prologue) -
      (instructions_of(prologue) == prologue.size() && begins_with_inherited_frame(memory, prologue, start)
           ? 1
           : 0);
  if (executed < length || is_return_address)
    return rule_of_codes(prologue, length - std::min<uint64_t>(executed, length));

  // An epilogue has one more instruction than codes, by which it leaves.
  if (data->last_epilogue) {
    const std::vector<uint32_t> codes = codes_from(*data, *data->last_epilogue);
    const uint64_t left = (function.base + function.part.end - address) / 4;
    if (left <= codes.size() + 1) return rule_of_codes(codes, codes.size() + 1 - left);
  }
  const auto scope = std::find_if(data->epilogues.rbegin(), data->epilogues.rend(),
                                  [&](uint32_t each) { return arm64::bits_of(each, 0, 18) <= executed; });
  if (scope != data->epilogues.rend()) {
    const std::vector<uint32_t> codes = codes_from(*data, *scope >> 22);
    if (const uint64_t done = executed - arm64::bits_of(*scope, 0, 18); done <= codes.size())
      return rule_of_codes(codes, done);
  }
  return rule_of_codes(prologue, 0);
}

std::optional<SavedRegisters> registers_saved_by(const Memory& memory, const ManagedFunction& function) {
  const auto data = read_unwind_data(memory, function.base + function.part.unwind_info);
  const auto frame = data ? undo_codes(codes_from(*data, 0), 0) : std::nullopt;
  return frame ? std::optional(frame->saved_registers()) : std::nullopt;
}

uint64_t end_of_unwind_info(const Memory& memory, const ManagedFunction& function) {
  return read_unwind_data(memory, function.base + function.part.unwind_info).value_or(UnwindData()).end;
}

}  // namespace clrprobe
