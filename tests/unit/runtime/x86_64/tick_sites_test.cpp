#include "runtime/alloc/tick_sites.h"

#include <fcntl.h>
#include <gmock/gmock.h>

#include <algorithm>

// The tick's gate as other compilers might spell it, and two near misses. None of this is ever run.
asm(R"(
  .intel_syntax noprefix
  .pushsection .bss
gate_level: .zero 8
gate_keywords: .zero 8
gate_sink: .zero 8
  .popsection
  .macro begin name
  .type \name, @function
\name: .cfi_startproc
  .endm
  .macro finish
9: .fill 40, 1, 0x90
  ret
  .cfi_endproc
  .endm
  .macro call_sink offset
  mov rdi, [rip + gate_sink]
  mov rax, [rdi]
  call [rax + \offset]
  .endm
  .pushsection .text

  begin gate_compared_in_memory
  cmp dword ptr [rip + gate_level], 5
  jl 9f
  test byte ptr [rip + gate_keywords], 1
  jz 9f
  mov r9, rcx
  mov rsi, rdi
  call_sink 0x70
  finish

  begin gate_loaded_for_server
  mov r9, r8
  mov r8d, [rip + gate_level]
  cmp r8d, 4
  jle 9f
  mov eax, [rip + gate_keywords]
  and eax, 1
  jz 9f
  call_sink 0x70
  finish

  begin gate_of_another_keyword
  cmp dword ptr [rip + gate_level], 5
  jl 9f
  test byte ptr [rip + gate_keywords], 2
  jz 9f
  mov r9, r8
  call_sink 0x70
  finish

  begin gate_of_another_event
  cmp dword ptr [rip + gate_level], 5
  jl 9f
  test byte ptr [rip + gate_keywords], 1
  jz 9f
  mov r9, r8
  mov r8d, 0x70
  call_sink 0x78
  finish

  .popsection
  .att_syntax
)");

namespace clrprobe {
namespace {

class OwnCode : public testing::Test {
 protected:
  uint64_t address_of(std::string_view name) const {
    const auto symbols = file_->internal_symbols();
    return std::ranges::find(symbols, name, &ElfSymbol::name)->address;
  }

  uint64_t first_branch_of(std::string_view name) const {
    const auto body = code_.instructions(code_.function_at(address_of(name)).value_or(Function()));
    return std::ranges::find(body, Operation::Branch, &Instruction::operation)->address;
  }

  std::unique_ptr<ElfFile> file_ =
      ElfFile::open(FileDescriptor(open("/proc/self/exe", O_RDONLY | O_CLOEXEC)));
  CodeIndex code_{*file_};
};

TEST_F(OwnCode, GateIsFoundByMeaningAndNothingElseIs) {
  const std::vector<TickSite> sites = find_tick_sites(code_);
  ASSERT_EQ(sites.size(), 2U);
  EXPECT_EQ(sites[0].address, first_branch_of("gate_compared_in_memory"));
  EXPECT_EQ(sites[0].bytes, TracedValue::on_entry(Register::Rdi));
  EXPECT_EQ(sites[0].object_size, TracedValue::on_entry(Register::Rcx));
  EXPECT_EQ(sites[1].address, first_branch_of("gate_loaded_for_server"));
  EXPECT_EQ(sites[1].bytes, TracedValue::on_entry(Register::Rsi));
  EXPECT_EQ(sites[1].object_size, TracedValue::on_entry(Register::R9));
}

TEST_F(OwnCode, MiddleOfAnInstructionIsNoBoundary) {
  const uint64_t start = address_of("gate_compared_in_memory");
  constexpr uint64_t compare_bytes = 7;
  for (uint64_t offset = 0; offset <= compare_bytes; ++offset) {
    EXPECT_EQ(code_.is_instruction_boundary(start + offset), offset % compare_bytes == 0) << offset;
  }
}

}  // namespace
}  // namespace clrprobe
