#include <gtest/gtest.h>

#include "runtime/naming/il_offsets.h"

namespace clrprobe {
namespace {

// Both tables say: prologue at 0, IL 2 at 4, unmapped at 7.
TEST(IlOffsets, AreReadInBothEncodings) {
  const std::vector<std::pair<int, std::vector<uint8_t>>> tables = {
      {8, {0, 0x05, 0x03, 0x01, 0x54, 0x30, 0x02}}, {10, {0, 0x05, 0x23, 0x02, 0x20, 0xb0, 0x4c}}};
  for (const auto& [major, bytes] : tables) {
    const BufferMemory memory(bytes);
    const RuntimeLayout layout = RuntimeLayout::of_version(major);
    const CodeBody body{.start = 0x100, .debug_info = memory.region()};
    EXPECT_EQ(il_offset_at(layout, body, 0x103), 0U);
    EXPECT_EQ(il_offset_at(layout, body, 0x106), 2U);
    EXPECT_FALSE(il_offset_at(layout, body, 0x107));
    EXPECT_FALSE(il_offset_at(layout, {.start = 0x100, .debug_info = memory.region().part(0, 5)}, 0x106));
  }
}

}  // namespace
}  // namespace clrprobe
