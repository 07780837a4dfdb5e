#include "process/mapping.h"

#include <gtest/gtest.h>

namespace clrprobe {
namespace {

TEST(Mappings, ReadsPathsWithSpacesAndDeletedFiles) {
  const auto mappings = parse_mappings(
      "1000-2000 r-xp 00003000 fe:01 42     /opt/my app/libcoreclr.so (deleted)\n"
      "3000-4000 rw-s 00000000 00:00 0 \n");
  ASSERT_EQ(mappings.size(), 2U);
  EXPECT_EQ(mappings[0].path, "/opt/my app/libcoreclr.so");
  EXPECT_EQ(mappings[0].file_offset, 0x3000U);
  EXPECT_TRUE(mappings[0].deleted && mappings[0].executable && !mappings[0].writable);
  EXPECT_TRUE(mappings[1].path.empty() && mappings[1].shared && mappings[1].writable);

  EXPECT_EQ(find_mapping(mappings, 0x1fff), mappings.data());
  for (const uint64_t outside : {0xfff, 0x2000, 0x4000}) EXPECT_EQ(find_mapping(mappings, outside), nullptr);
}

TEST(Mappings, GivesPathsAsTheProcessSeesThem) {
  const auto mappings = parse_mappings(
      "1000-2000 r-xp 00000000 fe:01 1     /jail/a\\012b \n"
      "3000-4000 r-xp 00000000 fe:01 2     /jailer/c\n",
      "/jail");
  EXPECT_EQ(mappings.at(0).path, "/a\nb ");
  EXPECT_EQ(mappings.at(1).path, "/jailer/c");
}

}  // namespace
}  // namespace clrprobe
