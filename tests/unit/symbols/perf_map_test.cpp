#include <fcntl.h>
#include <fmt/core.h>
#include <gmock/gmock.h>
#include <sys/mman.h>

#include <filesystem>

#include "base/error.h"
#include "symbols/perf_map_finder.h"

namespace clrprobe {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

class PerfMapFile : public testing::Test {
 protected:
  void append(std::string_view text) { ASSERT_GT(write(file_.get(), text.data(), text.size()), 0); }
  void resize(off_t size) {
    ASSERT_EQ(ftruncate(file_.get(), size), 0);
    lseek(file_.get(), size, SEEK_SET);
  }
  std::string name_at(uint64_t address) { return map_.find(address).value_or(PerfMapEntry()).name; }
  bool is_too_large() { return map_.is_too_large(); }

 private:
  FileDescriptor file_{memfd_create("map", 0)};
  PerfMap map_{FileDescriptor(dup(file_.get()))};
};

TEST_F(PerfMapFile, ReadsEveryFormOfLine) {
  append(
      "\xef\xbb\xbf"
      "00007F1216DBBF40 9d upper case\r\n\nnonsense\n0x7f07c7434360 0x100 prefixed\n10 0 empty\n");
  EXPECT_EQ(name_at(0x7f1216dbbf40 + 0x9c), "upper case");
  EXPECT_EQ(name_at(0x7f1216dbbf40 + 0x9d), "");
  EXPECT_EQ(name_at(0x7f07c7434360), "prefixed");
  EXPECT_EQ(name_at(0x10), "");
}

TEST_F(PerfMapFile, WaitsForTheEndOfALine) {
  append("100 10 first\n200 10 sec");
  EXPECT_EQ(name_at(0x200), "");
  append("ond\n");
  EXPECT_EQ(name_at(0x200), "second");
}

TEST_F(PerfMapFile, NewCodeReplacesAllThatItOverlaps) {
  append("100 20 a\n120 20 b\n140 20 c\n");
  EXPECT_EQ(name_at(0x110), "a");
  append("118 10 new\n");
  EXPECT_THAT((std::array{name_at(0x110), name_at(0x118), name_at(0x130), name_at(0x140)}),
              ElementsAre("", "new", "", "c"));
}

TEST_F(PerfMapFile, TheNarrowestOfNestedRangesWinsInAnyOrder) {
  append("1100 20 early\n1000 1000 stub<1> block\n1200 20 late\n1000 10 first\n100 10000 all\n");
  EXPECT_THAT(
      (std::array{name_at(0x1100), name_at(0x1200), name_at(0x1000), name_at(0x1300), name_at(0x200)}),
      ElementsAre("early", "late", "first", "stub<1> block", "all"));
}

TEST_F(PerfMapFile, AMethodReplacesOneThatBeganAtItsAddress) {
  append("100 10 short\n100 20 long\n200 20 long\n200 10 short\n");
  EXPECT_THAT((std::array{name_at(0x100), name_at(0x200), name_at(0x218)}), ElementsAre("long", "short", ""));
}

TEST_F(PerfMapFile, StartsAgainWhenEmptied) {
  append("100 20 a long name\n");
  EXPECT_EQ(name_at(0x100), "a long name");
  resize(0);
  append("200 20 b\n");
  EXPECT_EQ(name_at(0x100), "");
  EXPECT_EQ(name_at(0x200), "b");
}

TEST_F(PerfMapFile, SkipsAnEndlessLine) {
  append(std::string(64 << 10, 'x') + "100 20 tail\n200 20 next\n");
  EXPECT_EQ(name_at(0x100), "");
  EXPECT_EQ(name_at(0x200), "next");
}

TEST_F(PerfMapFile, TenGigabytesAreRefused) {
  append("100 20 a\n");
  resize(off_t{10} << 30);
  EXPECT_TRUE(is_too_large());
  EXPECT_EQ(name_at(0x100), "");
}

TEST_F(PerfMapFile, RewritingItDoesNotRenewTheLimit) {
  resize(1 << 20);
  EXPECT_FALSE(is_too_large());
  resize(0);
  EXPECT_FALSE(is_too_large());
  resize(PerfMap::max_file_bytes);
  EXPECT_TRUE(is_too_large());
}

// The test program stands in for the target.
class PerfMapOfProcess : public testing::Test {
 protected:
  void TearDown() override { std::filesystem::remove(path); }
  void write_map() const {
    const FileDescriptor file(open(path.c_str(), O_WRONLY | O_CREAT | O_TRUNC, 0600));
    ASSERT_EQ(write(file.get(), "100 20 a\n", 9), 9);
  }
  void expect_ignored(const std::string& reason) const {
    PerfMapFinder finder(process, "");
    EXPECT_EQ(finder.map(), nullptr);
    EXPECT_THAT(finder.warnings(), ElementsAre(HasSubstr(reason)));
  }

  const Process process{getpid()};
  const std::string path = fmt::format("/tmp/perf-{}.map", getpid());
};

TEST_F(PerfMapOfProcess, IsFoundByItsPid) {
  write_map();
  PerfMapFinder finder(process, "");
  ASSERT_NE(finder.map(), nullptr);
  EXPECT_TRUE(finder.map()->find(0x100));
}

TEST_F(PerfMapOfProcess, OfAnEarlierProcessIsIgnored) {
  write_map();
  std::filesystem::last_write_time(path, std::filesystem::last_write_time(path) - std::chrono::hours(1));
  expect_ignored("older than the process");
}

TEST_F(PerfMapOfProcess, ThatIsAFifoDoesNotBlock) {
  ASSERT_EQ(mkfifo(path.c_str(), 0600), 0);
  expect_ignored("not a regular file");
  EXPECT_THROW(PerfMapFinder(process, path), Error);
}

TEST_F(PerfMapOfProcess, ThatLinksToADeviceIsIgnored) {
  std::filesystem::create_symlink("/dev/zero", path);
  expect_ignored("not a regular file");
}

}  // namespace
}  // namespace clrprobe
