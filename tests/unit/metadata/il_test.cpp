#include "metadata/il.h"

#include <gtest/gtest.h>

namespace clrprobe {
namespace {

IlBody read_tiny_method(std::vector<uint8_t> code) {
  code.insert(code.begin(), code.size() << 2 | 2);
  return read_il(BufferMemory(code).region());
}

TEST(Il, OperandsThatLookLikeCallsAreNone) {
  const IlBody body = read_tiny_method({0x21, 0x28, 0x28, 0x28, 0x28, 0x28, 0x28, 0x28, 0x28,  // ldc.i8
                                        0x45, 1,    0,    0,    0,    0x6f, 0x6f, 0x6f, 0x6f,  // switch
                                        0xfe, 0x16, 0x73, 0x73, 0x73, 0x73,                    // constrained.
                                        0x6f, 7,    0,    0,    0x0a});                        // callvirt
  ASSERT_EQ(body.calls.size(), 1);
  EXPECT_EQ(body.calls[0].offset, 24);
  EXPECT_EQ(body.calls[0].token, 0x0a000007);
}

TEST(Il, AStateIsStoredPastItsCopyInALocal) {
  const IlBody body =
      read_tiny_method({0x02, 0x1f, 12, 0x25, 0x0a, 0x7d, 1, 0, 0, 4,  // this.state = copy = 12
                        0x02, 0x06, 0x7d, 2, 0, 0, 4});                // this.other = copy
  ASSERT_EQ(body.constant_stores.size(), 1);
  EXPECT_EQ(body.constant_stores[0].value, 12);
  EXPECT_EQ(body.constant_stores[0].field, 0x04000001);
}

TEST(Il, AForgedSwitchEndsTheMethod) {
  EXPECT_TRUE(read_tiny_method({0x45, 0xff, 0xff, 0xff, 0xff, 0x28, 1, 0, 0, 6}).calls.empty());
}

TEST(Il, OnlyAVirtualMethodIsReachedThroughAnotherType) {
  const MemberName call{"IList`1", "Add", 1};
  EXPECT_TRUE(call.may_reach({"Bag", "Add", 1, true}));
  EXPECT_TRUE(call.may_reach({"Bag", "System.IList<T>.Add", 1, true}));
  EXPECT_FALSE(call.may_reach({"Bag", "Add", 1, false}));
  EXPECT_FALSE(call.may_reach({"IList`1", "Add", 2, true}));
}

}  // namespace
}  // namespace clrprobe
