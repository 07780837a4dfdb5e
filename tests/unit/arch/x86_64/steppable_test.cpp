#include "arch/probing.h"

#include <gtest/gtest.h>

#include <vector>

namespace clrprobe {
namespace {

bool steppable(const std::vector<uint8_t>& instruction) {
  return is_steppable(instruction);
}

TEST(Steppable, AcceptsHowFunctionsBegin) {
  EXPECT_TRUE(steppable({0x55}));                                      // push rbp
  EXPECT_TRUE(steppable({0x41, 0x57}));                                // push r15
  EXPECT_TRUE(steppable({0xf3, 0x0f, 0x1e, 0xfa}));                    // endbr64
  EXPECT_TRUE(steppable({0x90}));                                      // nop
  EXPECT_TRUE(steppable({0xe9, 0, 0, 0, 0}));                          // jmp
  EXPECT_TRUE(steppable({0x64, 0x48, 0x8b, 0x04, 0x25, 0, 0, 0, 0}));  // mov rax, fs:[0]
  EXPECT_TRUE(steppable({0x66, 0x48, 0x8d, 0x3d, 0, 0, 0, 0}));        // lea rdi, of a TLS access
}

TEST(Steppable, RejectsWhatTheKernelRefuses) {
  EXPECT_FALSE(steppable({}));
  EXPECT_FALSE(steppable({0xf0, 0xff, 0x0f}));                    // lock dec [rdi]
  EXPECT_FALSE(steppable({0x66, 0xf0, 0xff, 0x0f}));              // lock dec word [rdi]
  EXPECT_FALSE(steppable({0x3e, 0xff, 0xe0}));                    // notrack jmp rax
  EXPECT_FALSE(steppable({0x66, 0x66, 0x48, 0xe8, 0, 0, 0, 0}));  // call, of a TLS access
  EXPECT_FALSE(steppable({0xf4}));                                // hlt
  EXPECT_FALSE(steppable({0xcc}));                                // int3
}

TEST(Steppable, RejectsWhatTheKernelGetsWrong) {
  EXPECT_FALSE(steppable({0x62, 0xe2, 0x7d, 0x28, 0x7a, 0xc6}));  // vpbroadcastb, as jp
  EXPECT_FALSE(steppable({0xc5, 0xf8, 0x77}));                    // vzeroupper, as ja
  EXPECT_FALSE(steppable({0xc5, 0xf8, 0x90, 0xca}));              // kmovw, as nop
  EXPECT_FALSE(steppable({0x49, 0x90}));                          // xchg r8, rax, as nop
}

}  // namespace
}  // namespace clrprobe
