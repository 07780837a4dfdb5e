#include "arch/code_shapes.h"

#include <algorithm>
#include <set>

#include "arch/arm64/decoder.h"

namespace clrprobe {

// vm/arm64/thunktemplates.S. Precodes pass their MethodDesc in x12: the stub kind at once, the fixup kind
// after a first jump. The others end in a jump through a word beside them.
StubTarget decode_stub(const Memory& memory, uint64_t address) {
  constexpr size_t max_stub_bytes = 32;
  constexpr size_t precode_bytes = 16;
  const auto word_at = [&](const Operand& operand) {
    return memory.read<uint64_t>(operand.fixed_address().value_or(0)).value_or(0);
  };
  StubTarget found;
  for (const Instruction& step : decode_steps(memory.read_bytes(address, max_stub_bytes), address)) {
    const auto& [first, second] = step.operands;
    if (step.writes(Register::X12) && second.fixed_address() && step.address < address + precode_bytes)
      return {.method = word_at(second)};
    if (step.operation == Operation::Jump && found.next == 0)
      found.next = step.target().value_or(word_at(first));
  }
  return found;
}

// The store that it stands for may follow a check of the address.
bool is_write_barrier(const Memory& memory, uint64_t address) {
  constexpr uint32_t store_x15_at_x14 = 0xc89ffdcf;
  using Opening = std::array<uint32_t, 12>;
  return std::ranges::count(memory.read<Opening>(address).value_or(Opening()), store_x15_at_x14) > 0;
}

// It saves no register but the frame's own two, and homes its arguments in the frame.
std::optional<bool> has_unoptimized_prologue(const Memory& memory, uint64_t start) {
  const auto prologue = decode_steps(memory.read_bytes(start, 16), start);
  if (prologue.size() < 2) return std::nullopt;
  return std::ranges::none_of(prologue, [](const Instruction& step) {
    const Register stored = step.operands[1].base;
    return step.operands[0].is_memory() && stored >= Register::X19 && stored <= Register::X28;
  });
}

void scan_for_references(Bytes code, uint64_t address, std::span<const uint64_t> targets,
                         const std::function<void(uint64_t)>& visit) {
  // An address is made in two halves, and a field may lie past the page of its structure.
  constexpr uint64_t page_bytes = 4096;
  const std::set<uint64_t> exact(targets.begin(), targets.end());
  std::set<uint64_t> pages;
  std::vector<bool> is_low_half(page_bytes);
  for (const uint64_t target : targets) {
    pages.insert(target / page_bytes);
    is_low_half[target % page_bytes] = true;
  }
  std::array<bool, 32> holds_page{};
  for (size_t at = 0; at + 4 <= code.size(); at += 4) {
    const uint32_t word = load<uint32_t>(code, at).value_or(0);
    const uint64_t here = address + at;
    const uint64_t near = arm64::signed_bits_of(word, 5, 19) * 4;
    bool may_refer = false;
    if (arm64::is_adrp(word)) {
      holds_page[word % 32] = pages.contains(here / page_bytes + near + arm64::bits_of(word, 29, 2));
    } else if ((word & 0x7c000000) == 0x14000000) {
      may_refer = exact.contains(here + arm64::signed_bits_of(word, 0, 26) * 4);
    } else if ((word & 0x9f000000) == 0x10000000) {
      may_refer = exact.contains(here + near + arm64::bits_of(word, 29, 2));
    } else if (holds_page[arm64::bits_of(word, 5, 5)] && (word & 0xffc00000) == 0x91000000) {
      // It may be the structure that holds the target.
      const uint64_t low = arm64::bits_of(word, 10, 12);
      may_refer = std::any_of(is_low_half.begin() + static_cast<ptrdiff_t>(low),
                              is_low_half.begin() + static_cast<ptrdiff_t>(std::min(low + 32, page_bytes)),
                              std::identity());
    } else if (holds_page[arm64::bits_of(word, 5, 5)] && (word & 0x3b000000) == 0x39000000) {
      may_refer = is_low_half[(arm64::bits_of(word, 10, 12) << arm64::bits_of(word, 30, 2)) % page_bytes];
    }
    if (may_refer) visit(here);
  }
}

// The lower half is moved in, and the upper half after it.
std::vector<uint64_t> places_of_constant(Bytes code, uint64_t address, uint32_t constant) {
  std::vector<uint64_t> places;
  for (size_t at = 0; at + 4 <= code.size(); at += 4) {
    const uint32_t word = load<uint32_t>(code, at).value_or(0);
    const bool moves_lower_half = (word & 0x7fffffe0) == (0x52800000 | (constant & 0xffff) << 5);
    // `cmp x0, #pages, lsl #12`, for the constant or the one below it.
    const bool compares_pages =
        (word & 0x7ffffc1f) == (0x7140001f | constant >> 12 << 10) && constant % 4096 <= 1;
    if (moves_lower_half || compares_pages) places.push_back(address + at);
  }
  return places;
}

bool may_mention(Bytes code, uint8_t number) {
  for (size_t at = 0; at + 4 <= code.size(); at += 4) {
    const uint32_t word = load<uint32_t>(code, at).value_or(0);
    const bool loads_word = (word & 0xffc00000) == 0xf9400000;
    if (arm64::bits_of(word, 10, 12) * (loads_word ? 8 : 1) == number) return true;
    if ((word & 0x7fe00800) == 0x7a400800 && arm64::bits_of(word, 16, 5) == number) return true;  // ccmp
  }
  return false;
}

// A double that outlives a call stays in a register, where BPF cannot read it.
std::map<size_t, FrameSlot> doubles_passed_by(Bytes /*caller*/, uint64_t /*address*/,
                                              const Instruction& /*call*/) {
  return {};
}

// A descriptor is a function and its argument: an offset from the thread pointer, or where the library has no
// fixed place, a pointer to its number and the offset in its block.
std::optional<std::vector<int64_t>> path_to_thread_variable(const Memory& memory, uint64_t slot,
                                                            bool is_musl) {
  const auto argument = memory.read<uint64_t>(slot + 8);
  if (argument && *argument <= max_thread_variable_offset)
    return std::vector{static_cast<int64_t>(*argument)};
  return argument ? path_through_blocks(memory, *argument, is_musl ? -8 : 0, is_musl) : std::nullopt;
}

}  // namespace clrprobe
