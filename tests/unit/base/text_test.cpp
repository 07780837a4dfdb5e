#include "base/text.h"

#include <gmock/gmock.h>

#include <algorithm>
#include <random>

#include "base/bytes.h"

namespace clrprobe {
namespace {

TEST(Printable, KeepsTextAndEscapesWhatCouldDriveATerminal) {
  EXPECT_EQ(printable("Größe<T> 日本"), "Größe<T> 日本");
  EXPECT_EQ(printable("a\nb\x1b[31m"), "a\\nb\\x1b[31m");
  EXPECT_EQ(printable("\xe2\x80\xae"), "\\u202e");  // NOLINT(misc-misleading-bidirectional)
  EXPECT_EQ(printable("\xff"), "\\xff");
}

TEST(Printable, LeavesNoControlInAnyBytesAndIsStable) {
  std::minstd_rand random(1);
  for (int round = 0; round < 2000; ++round) {
    std::string bytes(random() % 12, 0);
    std::ranges::generate(bytes, [&] { return static_cast<char>(random()); });
    const std::string text = printable(bytes);
    EXPECT_TRUE(std::ranges::none_of(text, [](unsigned char byte) { return byte < ' ' || byte == 0x7f; }));
    EXPECT_EQ(printable(text), text);
  }
}

TEST(ParseUnsigned, WantsTheWholeText) {
  EXPECT_EQ(parse_unsigned("7f", 16), 0x7fU);
  for (const char* text : {"", "12 ", "-1", "1x", "99999999999999999999"}) EXPECT_FALSE(parse_unsigned(text));
}

TEST(ByteReader, StaysFailedOncePastTheEnd) {
  ByteReader reader(as_bytes("abc"));
  EXPECT_EQ(reader.read<uint16_t>(), 0x6261);
  EXPECT_EQ(reader.read<uint16_t>(), 0);
  EXPECT_EQ(reader.read<uint8_t>(), 0);
  EXPECT_FALSE(reader.ok());
  EXPECT_FALSE(slice(as_bytes("abc"), 1, UINT64_MAX));
}

}  // namespace
}  // namespace clrprobe
