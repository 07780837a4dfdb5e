#pragma once

#include <functional>
#include <map>
#include <span>
#include "arch/instruction.h"
#include "base/memory.h"

namespace clrprobe {

// Calls between methods pass through small stubs (vm/precode.h). A precode holds its MethodDesc; any
// other stub just leads on.
struct StubTarget {
  uint64_t method = 0;
  uint64_t next = 0;
};
StubTarget decode_stub(const Memory& memory, uint64_t address);

// The runtime copies it to where no symbol is.
bool is_write_barrier(const Memory& memory, uint64_t address);

// Whether a method starts as the JIT's unoptimized code does. Nothing if it cannot be read.
std::optional<bool> has_unoptimized_prologue(const Memory& memory, uint64_t start);

// Without decoding: visits each address in the code at which an instruction may refer to one of the targets.
void scan_for_references(Bytes code, uint64_t address, std::span<const uint64_t> targets,
                         const std::function<void(uint64_t)>& visit);

// Without decoding: the addresses in the code at which an instruction may have this constant.
std::vector<uint64_t> places_of_constant(Bytes code, uint64_t address, uint32_t constant);

// The same for a small one, which may also be the offset of a word that is loaded.
bool may_mention(Bytes code, uint8_t number);

// From the thread pointer to a library's thread variable, of which `slot` is the GOT's entry: each offset but
// the last is added and then loaded from.
std::optional<std::vector<int64_t>> path_to_thread_variable(const Memory& memory, uint64_t slot,
                                                            bool is_musl);
inline constexpr uint64_t max_thread_variable_offset = 0xffffff;
// As __tls_get_addr does it. At `index` are the library's number and the offset in its block, and `blocks` is
// where the thread has its vector of them.
std::optional<std::vector<int64_t>> path_through_blocks(const Memory& memory, uint64_t index, int64_t blocks,
                                                        bool is_musl);

// The word at a register plus an offset.
struct FrameSlot {
  Register base = Register::None;
  int64_t offset = 0;
};

// Where in its frame a caller still has the floating-point arguments of a call, by their numbers. `caller`
// is its code, which starts at `address`.
std::map<size_t, FrameSlot> doubles_passed_by(Bytes caller, uint64_t address, const Instruction& call);
// A slot of a method's frame that is filled from `filled_at` on.
struct FilledSlot {
  int64_t offset = 0;  // From the frame pointer.
  uint64_t filled_at = 0;
};

// Where the prologue stores the first argument, as it does when a handler needs it.
std::optional<FilledSlot> first_argument_slot(std::span<const Instruction> code);
// Where the last store of the constant, to a field at that offset, got its object from.
std::optional<int64_t> slot_of_object_given(std::span<const Instruction> code, int64_t field,
                                            int32_t constant);
// The one structure in the frame whose address is taken, whose first three words are stored one by one, and
// of which only the first two are loaded.
std::optional<FilledSlot> linked_record_slot(std::span<const Instruction> code);

}  // namespace clrprobe
