#include <gtest/gtest.h>

#include "arch/unwinding.h"
#include "metadata/region.h"

namespace clrprobe {
namespace {

constexpr auto from_rsp = UnwindRule::Kind::FromStackPointer;
constexpr auto from_rbp = UnwindRule::Kind::FromFramePointer;

// The code is at 0 and its unwind information at 0x40.
std::optional<UnwindRule> rule_in(std::vector<uint8_t> code, const std::vector<uint8_t>& info,
                                  uint64_t offset) {
  const ManagedFunction body{.part = {0, static_cast<uint32_t>(code.size()), 0x40}, .body_size = code.size()};
  code.resize(0x40);
  code.insert(code.end(), info.begin(), info.end());
  return managed_rule_at(BufferMemory(code), body, offset, false);
}

TEST(ManagedUnwind, FollowsAFrameWithStackallocThroughItsWholeLife) {
  // clang-format off
  const std::vector<uint8_t> code = {
      0x55,                                            // 00 push rbp
      0x53,                                            // 01 push rbx
      0x48, 0x81, 0xec, 0x08, 0x02, 0x00, 0x00,        // 02 sub rsp, 0x208
      0x48, 0x8d, 0xac, 0x24, 0x00, 0x01, 0x00, 0x00,  // 09 lea rbp, [rsp+0x100]
      0xeb, 0xfe,                                      // 11 jmp 11
      0xff, 0xe0,                                      // 13 jmp rax, of a switch
      0x48, 0x8d, 0xa5, 0x08, 0x01, 0x00, 0x00,        // 15 lea rsp, [rbp+0x108]
      0x5b,                                            // 1c pop rbx
      0x5d,                                            // 1d pop rbp
      0x48, 0xff, 0xe0};                               // 1e jmp rax, a tail call
  const std::vector<uint8_t> info = {1, 0x11, 7, 0xf5,  0x11, 11, 0x10, 0, 0, 0,  9, 1, 0x41, 0,  2, 0x30,  1, 0x50};
  // clang-format on
  const UnwindRule in_body{from_rbp, 0x120, 16};
  const std::vector<std::pair<uint64_t, UnwindRule>> expected = {{0, {from_rsp, 8, 0}},
                                                                 {1, {from_rsp, 16, 16}},
                                                                 {2, {from_rsp, 24, 16}},
                                                                 {9, {from_rsp, 0x220, 16}},
                                                                 {0x11, in_body},
                                                                 {0x13, in_body},
                                                                 {0x15, in_body},
                                                                 {0x1c, {from_rsp, 24, 16}},
                                                                 {0x1d, {from_rsp, 16, 16}},
                                                                 {0x1e, {from_rsp, 8, 0}}};
  for (const auto& [offset, rule] : expected) EXPECT_EQ(rule_in(code, info, offset), rule) << offset;
  for (auto end = info.begin(); end != info.end(); ++end)
    EXPECT_FALSE(rule_in(code, {info.begin(), end}, 0x11));
}

TEST(ManagedUnwind, ColdCodeTakesTheWholePrologueOfItsMethodButACycleEnds) {
  std::vector<uint8_t> info = {0x21, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0x50, 0, 0, 0, 1, 4, 1, 0, 4, 0x22};
  EXPECT_EQ(rule_in({0x90}, info, 0), (UnwindRule{from_rsp, 32, 0}));
  info[12] = 0x40;
  EXPECT_FALSE(rule_in({0x90}, info, 0));
}

TEST(ManagedUnwind, AStubIsUnwoundByWhatItHasYetToPop) {
  const BufferMemory memory({0x52, 0x75, 0x10, 0x5a, 0xff, 0xe0});  // push rdx; jne; pop rdx; jmp rax
  for (const auto& [offset, cfa] : {std::pair(0, 8), {1, 16}, {3, 16}, {4, 8}}) {
    EXPECT_EQ(stub_rule_at(memory, offset), (UnwindRule{from_rsp, cfa, 0})) << offset;
  }
}

}  // namespace
}  // namespace clrprobe
