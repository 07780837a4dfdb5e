#include "binary/function_table.h"

#include <dlfcn.h>
#include <dwarf.h>
#include <elfutils/libdw.h>
#include <fcntl.h>
#include <gtest/gtest.h>

#include <array>

#include "binary/frame_description.h"

namespace clrprobe {
namespace {

// Empty if the register is undefined, 0 if it is not on the stack.
std::optional<int64_t> libdw_place_of(Dwarf_Frame* frame, int dwarf_register) {
  std::array<Dwarf_Op, 3> storage{};
  Dwarf_Op* steps = nullptr;
  size_t count = 0;
  dwarf_frame_register(frame, dwarf_register, storage.data(), &steps, &count);
  if (count == 0 && steps != nullptr) return std::nullopt;
  return count == 2 && steps[0].atom == DW_OP_call_frame_cfa ? steps[1].number : 0;
}

std::optional<UnwindRule> libdw_rule_at(Dwarf_CFI* frames, uint64_t address) {
  Dwarf_Frame* frame = nullptr;
  if (dwarf_cfi_addrframe(frames, address, &frame) != 0) return std::nullopt;
  const std::unique_ptr<Dwarf_Frame, void (*)(void*)> owner(frame, std::free);
  bool is_signal_frame = false;
  dwarf_frame_info(frame, nullptr, nullptr, &is_signal_frame);
  if (is_signal_frame) return UnwindRule{.kind = UnwindRule::Kind::SignalFrame};
  if (!libdw_place_of(frame, 16)) return UnwindRule{.kind = UnwindRule::Kind::Root};
  Dwarf_Op* cfa = nullptr;
  size_t count = 0;
  if (libdw_place_of(frame, 16) != -8 || dwarf_frame_cfa(frame, &cfa, &count) != 0) return std::nullopt;
  if (count == 9) return UnwindRule{.cfa_offset = address % 16 + DW_OP_lit0 >= cfa[4].atom ? 16 : 8};
  if (count != 1 || (cfa->number != 6 && cfa->number != 7)) return std::nullopt;
  return UnwindRule{
      cfa->number == 7 ? UnwindRule::Kind::FromStackPointer : UnwindRule::Kind::FromFramePointer,
      static_cast<int32_t>(cfa->number2), static_cast<int32_t>(-libdw_place_of(frame, 6).value_or(0))};
}

TEST(FunctionTable, UnwindsTheCLibraryAsLibdwDoes) {
  Dl_info library{};
  ASSERT_NE(dladdr(dlsym(RTLD_DEFAULT, "getppid"), &library), 0);
  const auto file = ElfFile::open(FileDescriptor(open(library.dli_fname, O_RDONLY)));
  const FunctionTable table(*file);
  const std::unique_ptr<Elf, int (*)(Elf*)> elf(elf_begin(file->file().get(), ELF_C_READ, nullptr), elf_end);
  const std::unique_ptr<Dwarf_CFI, int (*)(Dwarf_CFI*)> frames(dwarf_getcfi_elf(elf.get()), dwarf_cfi_end);
  std::set<UnwindRule::Kind> kinds;
  for (const Function& function : table.functions()) {
    for (uint64_t at = function.start; at < function.end; at += at - function.start < 16 ? 1 : 37) {
      const auto rule = table.rule_at(at);
      ASSERT_EQ(rule, libdw_rule_at(frames.get(), at)) << std::hex << at;
      if (rule) kinds.insert(rule->kind);
    }
  }
  EXPECT_EQ(kinds.size(), 4U);
}

std::optional<UnwindRule> rule_after(const std::vector<uint8_t>& instructions) {
  std::vector<uint8_t> frames = {
      14, 0, 0, 0, 0, 0, 0, 0, 1, 0, 1, 0x78, 16, DW_CFA_def_cfa, 7, 8, DW_CFA_offset | 16, 1};
  const uint64_t description = frames.size();
  frames.insert(frames.end(), {static_cast<uint8_t>(12 + instructions.size()), 0, 0, 0, 22});
  frames.resize(description + 16);
  frames.insert(frames.end(), instructions.begin(), instructions.end());
  return described_rule_at(frames, description, 0, 0);
}

TEST(FrameDescription, ForgedInstructionsCostNoMemory) {
  EXPECT_EQ(rule_after({DW_CFA_offset_extended, 0xff, 0xff, 0xff, 0x3f, 1}), UnwindRule());
  EXPECT_FALSE(rule_after(std::vector<uint8_t>(200, DW_CFA_remember_state)));
  EXPECT_FALSE(rule_after({DW_CFA_restore_state}));
  EXPECT_FALSE(rule_after({DW_CFA_def_cfa_expression, 100}));
}

}  // namespace
}  // namespace clrprobe
