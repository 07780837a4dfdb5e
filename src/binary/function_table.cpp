#include "binary/function_table.h"

#include <dwarf.h>

#include <algorithm>
#include <cstdlib>

namespace clrprobe {
namespace {

// DWARF register numbers of x86-64.
constexpr int dwarf_rbp = 6;
constexpr int dwarf_rsp = 7;
constexpr int dwarf_return_address = 16;

struct RegisterLocation {
  bool undefined = false;
  int64_t cfa_offset = 0;  // 0: not saved on the stack.
};

RegisterLocation locate_register(Dwarf_Frame* frame, int dwarf_register) {
  std::array<Dwarf_Op, 3> storage{};
  Dwarf_Op* operations = nullptr;
  size_t count = 0;
  if (dwarf_frame_register(frame, dwarf_register, storage.data(), &operations, &count) != 0) return {};
  if (count == 2 && operations[0].atom == DW_OP_call_frame_cfa && operations[1].atom == DW_OP_plus_uconst) {
    return {.cfa_offset = static_cast<int64_t>(operations[1].number)};
  }
  return {.undefined = count == 0 && operations != nullptr};
}

// The linker's expression for lazy PLT entries: from its 11th byte on, an entry has pushed one word.
bool is_plt_expression(std::span<const Dwarf_Op> operations) {
  return operations.size() == 9 && operations[0].atom == DW_OP_breg7 && operations[1].atom == DW_OP_breg16;
}

}  // namespace

FunctionTable::FunctionTable(const ElfFile& file)
    : header_(file.section(".eh_frame_hdr").value_or(ElfSection())), file_(file) {
  // The one encoding that linkers write: version 1, then a relative pointer, a count and 32-bit rows.
  constexpr uint32_t usual_encodings = 0x3b031b01;
  if (load<uint32_t>(header_.bytes, 0) != usual_encodings) return;
  const uint64_t count = load<uint32_t>(header_.bytes, 8).value_or(0);
  const auto table = slice(header_.bytes, 12, count * sizeof(SearchRow));
  if (!table) return;
  rows_ = {reinterpret_cast<const SearchRow*>(table->data()), count};
  descriptions_ = file.section(".eh_frame").value_or(ElfSection());
}

std::optional<Function> FunctionTable::function_at(uint64_t address) const {
  const auto distance = static_cast<int64_t>(address - header_.address);
  const auto after = std::partition_point(rows_.begin(), rows_.end(),
                                          [&](const SearchRow& row) { return row.function <= distance; });
  if (after == rows_.begin()) return std::nullopt;
  const SearchRow& row = *std::prev(after);
  const uint64_t start = header_.address + row.function;
  // After its length and CIE come the function's start and size. The start must agree with the row,
  // which also proves that the fields are 32 bits wide.
  const uint64_t start_field = header_.address + row.description + 8;
  const auto fields = load<std::array<int32_t, 2>>(descriptions_.bytes, start_field - descriptions_.address);
  if (!fields || start_field + (*fields)[0] != start) return std::nullopt;
  const Function function{start, start + static_cast<uint32_t>((*fields)[1])};
  return function.contains(address) ? std::optional(function) : std::nullopt;
}

std::vector<Function> FunctionTable::functions() const {
  std::vector<Function> all;
  for (const SearchRow& row : rows_) {
    if (const auto function = function_at(header_.address + row.function)) all.push_back(*function);
  }
  return all;
}

std::optional<UnwindRule> FunctionTable::rule_at(uint64_t address) const {
  if (!frames_) frames_.reset(dwarf_getcfi_elf(file_.handle()));
  Dwarf_Frame* found = nullptr;
  if (!frames_ || dwarf_cfi_addrframe(frames_.get(), address, &found) != 0) return std::nullopt;
  const std::unique_ptr<Dwarf_Frame, void (*)(void*)> frame(found, std::free);

  bool is_signal_frame = false;
  dwarf_frame_info(found, nullptr, nullptr, &is_signal_frame);
  if (is_signal_frame) return UnwindRule{.kind = UnwindRule::Kind::SignalFrame};
  const RegisterLocation return_address = locate_register(found, dwarf_return_address);
  if (return_address.undefined) return UnwindRule{.kind = UnwindRule::Kind::Root};

  Dwarf_Op* cfa = nullptr;
  size_t count = 0;
  if (dwarf_frame_cfa(found, &cfa, &count) != 0) return std::nullopt;
  const auto saved_frame_pointer =
      static_cast<int32_t>(0 - static_cast<uint64_t>(locate_register(found, dwarf_rbp).cfa_offset));
  if (return_address.cfa_offset != -8) {
    // CoreCLR's CallSignalHandlerWrapper, under which a fault is handled on the faulting thread's own stack.
    if (count != 1 || cfa->atom != DW_OP_bregx || cfa->number != dwarf_rsp || saved_frame_pointer <= 0 ||
        return_address.cfa_offset != 8 - saved_frame_pointer) {
      return std::nullopt;
    }
    return UnwindRule{UnwindRule::Kind::FaultFrame, static_cast<int32_t>(cfa->number2), saved_frame_pointer};
  }
  if (is_plt_expression({cfa, count})) return UnwindRule{.cfa_offset = address % 16 >= 11 ? 16 : 8};
  if (count != 1 || cfa->atom != DW_OP_bregx || (cfa->number != dwarf_rsp && cfa->number != dwarf_rbp)) {
    return std::nullopt;
  }
  return UnwindRule{.kind = cfa->number == dwarf_rsp ? UnwindRule::Kind::FromStackPointer
                                                     : UnwindRule::Kind::FromFramePointer,
                    .cfa_offset = static_cast<int32_t>(cfa->number2),
                    .saved_frame_pointer = saved_frame_pointer};
}

}  // namespace clrprobe
