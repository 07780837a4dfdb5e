#include "arch/unwinding.h"

#include <fcntl.h>
#include <gtest/gtest.h>
#include <cstring>

#include "binary/code_index.h"
#include "metadata/region.h"

asm(R"(
  .pushsection .text
  .balign 4
  .type signs_its_return, %function
signs_its_return:
  .cfi_startproc
  hint #25
  .cfi_negate_ra_state
  stp x29, x30, [sp, #-32]!
  .cfi_def_cfa_offset 32
  .cfi_offset x29, -32
  .cfi_offset x30, -24
  nop
  .cfi_endproc
  .size signs_its_return, . - signs_its_return
  .popsection
)");

namespace clrprobe {
namespace {

constexpr auto from_sp = UnwindRule::Kind::FromStackPointer;
constexpr auto from_fp = UnwindRule::Kind::FromFramePointer;

BufferMemory memory_of(const std::vector<uint32_t>& words, const std::vector<uint8_t>& more = {}) {
  std::vector<uint8_t> bytes(4 * words.size());
  std::memcpy(bytes.data(), words.data(), bytes.size());
  bytes.insert(bytes.end(), more.begin(), more.end());
  return BufferMemory(bytes);
}

const std::vector<uint32_t> whole_life = {0xa9bd7bfd,   // stp x29, x30, [sp, #-48]!
                                          0xa90153f3,   // stp x19, x20, [sp, #16]
                                          0x910003fd,   // mov x29, sp
                                          0x94000100,   // bl
                                          0xa94153f3,   // ldp x19, x20, [sp, #16]
                                          0xa8c37bfd,   // ldp x29, x30, [sp], #48
                                          0xd65f03c0,   // ret
                                          0xd4200000};  // brk

TEST(ManagedUnwind, FollowsAFrameThroughItsWholeLife) {
  std::vector<uint32_t> words = whole_life;
  // Eight instructions, one epilogue and two words of codes; the epilogue is at the fifth, with the second
  // code.
  words.insert(words.end(), {8 | 1 << 22 | 2 << 27, 4 | 1 << 22});
  const BufferMemory memory = memory_of(words, {0xe1, 0xc8, 0x02, 0x85, 0xe4, 0xe4, 0xe4, 0xe4});
  const ManagedFunction function{.part = runtime_function_of({0, 32}, memory, 0)};
  ASSERT_EQ(function.part.end, 32);
  const UnwindRule saved{from_sp, 48, 48, 40};
  const UnwindRule in_body{from_fp, 48, 48, 40};
  const std::array expected{UnwindRule(), saved, saved, in_body, saved, saved, UnwindRule(), in_body};
  for (size_t i = 0; i < expected.size(); ++i)
    EXPECT_EQ(managed_rule_at(memory, function, 4 * i, false), expected[i]) << i;
}

TEST(ManagedUnwind, ABodyThatReplacesAnotherHasItsFrameFromTheStart) {
  std::vector<uint32_t> words = whole_life;
  words.push_back(8 | 1 << 21 | 4 << 22 | 2 << 27);
  const BufferMemory memory = memory_of(words, {0xe1, 0xc8, 0x02, 0x85, 0x04, 0xe4, 0xe4, 0xe4});
  const ManagedFunction function{.part = {0, 32, 32}};
  EXPECT_EQ(managed_rule_at(memory, function, 0, false), (UnwindRule{from_sp, 64, 0, 0}));
  EXPECT_EQ(managed_rule_at(memory, function, 12, false), (UnwindRule{from_fp, 112, 112, 104}));
}

// As in a method with stackalloc that needs every register.
TEST(ManagedUnwind, ARunOfSavedPairsCanEndInTheFrameRecord) {
  const BufferMemory memory =
      memory_of({16 | 1 << 21 | 2 << 22 | 3 << 27},
                {0xe2, 0x1a, 0xe6, 0xe6, 0xe6, 0xe6, 0xe6, 0xc8, 0x10, 0x0e, 0xe4, 0xe4});
  const ManagedFunction function{.part = {64, 128, 0}};
  EXPECT_EQ(managed_rule_at(memory, function, 64 + 4 * 6, false), (UnwindRule{from_sp, 224, 0, 0}));
  EXPECT_EQ(managed_rule_at(memory, function, 64 + 4 * 7, false), (UnwindRule{from_sp, 224, 16, 8}));
  EXPECT_EQ(managed_rule_at(memory, function, 64 + 4 * 9, true), (UnwindRule{from_fp, 16, 16, 8}));
}

TEST(ReturnPath, FindsTheFrameWithoutAnyDescription) {
  const BufferMemory memory = memory_of(whole_life);
  EXPECT_EQ(rule_by_return_path(memory, 0, false), UnwindRule());
  EXPECT_EQ(rule_by_return_path(memory, 16, true), (UnwindRule{from_sp, 48, 48, 40}));
  EXPECT_EQ(rule_by_return_path(memory, 24, false), UnwindRule());
  EXPECT_FALSE(rule_by_return_path(memory, 24, true));
  EXPECT_EQ(rule_by_return_path(memory_of({0xd2801168, 0xd4000001}), 0, true).value_or(UnwindRule()).kind,
            UnwindRule::Kind::SignalFrame);
}

TEST(DescribedFrames, MayKeepTheReturnAddressInItsRegisterOrSignIt) {
  const auto file = ElfFile::open(FileDescriptor(open("/proc/self/exe", O_RDONLY | O_CLOEXEC)));
  const auto symbols = file->internal_symbols();
  const uint64_t start = std::ranges::find(symbols, "signs_its_return", &ElfSymbol::name)->address;
  const CodeIndex code(*file);
  EXPECT_EQ(code.rule_at(start + 4), (UnwindRule{from_sp, 0, 0, 0}));
  EXPECT_EQ(code.rule_at(start + 8), (UnwindRule{from_sp, 32, 32, 24}));
}

}  // namespace
}  // namespace clrprobe
