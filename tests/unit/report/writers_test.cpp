#include <gmock/gmock.h>

#include "profile/example.h"
#include "report/escape.h"
#include "report/formats.h"
#include "report/numbers.h"
#include "report/text/live_table.h"
#include "report/text/table.h"

namespace clrprobe {
namespace {

using testing::HasSubstr;
using testing::Not;

std::string written_as(std::string_view format, const Profile& profile, const TableOptions& tables = {}) {
  StringSink out;
  format_named(format)->write(profile, tables, out);
  return out.text();
}

TEST(Numbers, KeepThreeDigits) {
  EXPECT_EQ(format_bytes(999), "999 B");
  EXPECT_EQ(format_bytes(999'600), "1.00 MB");
  EXPECT_EQ(format_bytes(-12'340'000'000), "-12.3 GB");
  EXPECT_EQ(format_duration(1'200e9), "1200 s");
  EXPECT_EQ(format_count(1'234'567), "1,234,567");
  EXPECT_EQ(format_rate(0.25, Unit::Count), "0.25/s");
}

TEST(Names, LoseTheirGenericArgumentsAndThenTheirStart) {
  EXPECT_EQ(shortened_name("N.List<N.Pair<A, B>>.Add", 24), "N.List<N.Pair<A, B>>.Add");
  EXPECT_EQ(shortened_name("N.List<N.Pair<A, B>>.Add", 13), "N.List<…>.Add");
  EXPECT_EQ(shortened_name("N.List<N.Pair<A, B>>.Add", 8), "…<…>.Add");
  EXPECT_EQ(shortened_name("System.Text.StringBuilder", 17), "…StringBuilder");
  EXPECT_EQ(shortened_name("std::operator<(int)", 10), "…tor<(int)");
}

TEST(Formats, AreToldByTheirEndings) {
  EXPECT_EQ(format_of_path("a.speedscope.json")->name, "speedscope");
  EXPECT_EQ(format_of_path("A.JSON")->name, "json");
  EXPECT_EQ(format_of_path("a.gz"), nullptr);
}

TEST(Json, ListsNumbersOfAnyLength) {
  EXPECT_EQ(json_numbers({}), "[]");
  EXPECT_EQ(json_numbers({0, UINT32_MAX, UINT32_MAX}), "[0,4294967295,4294967295]");
}

TEST(Text, HasRatesIntervalsHeapsAndLosses) {
  Profile profile;
  profile.info = {.pid = 7, .command = "shop", .duration_ns = 2'000'000'000, .quality = {10, 1, 2, 3, 40, 4}};
  profile.add({stack_of(profile, "Main;Add;=Byte[]"), 0, Heap::Large}, {3e6, 30, 0});
  profile.add({stack_of(profile, "Main;Add;=Byte[]")}, {1e6, 1000, 1e10});
  profile.add({stack_of(profile, "Main;=Order")}, {1e6, 20000, 0});
  EXPECT_EQ(written_as("text", profile, {Grouping::Type}), R"(Allocations of shop (PID 7)
  Recorded  2.00 s
  Total     5.00 MB ±196 kB (2.50 MB/s), about 21,030 objects
  Of that   3.00 MB is in objects of 85 kB or more (the large object heap)
  Samples   10 taken, 1 lost; stacks: 2 cut, 3 incomplete; frames: 4 of 40 unnamed

Top types
    BYTES   95% CI  SHARE  OBJECTS  TYPE
  4.00 MB  ±196 kB  80.0%    1,030  Byte[]  [75.0% large object heap]
  1.00 MB     ±0 B  20.0%   20,000  Order
)");
}

TEST(Text, CountsRecursionInsteadOfRepeatingIt) {
  const Profile profile = profile_of({{"Main;R;R;R;R;R;=T", 1}, {"Main;R;R;=T", 1}});
  EXPECT_THAT(written_as("text", profile, {Grouping::Stack}), HasSubstr(" R  [5 times]\n"));
  EXPECT_THAT(written_as("text", profile),
              testing::ContainsRegex("LEAF FIRST\n +2 B +100.0% +2  R  T\n +Main\n$"));
}

TEST(Folded, HasTheUnitOfEachKind) {
  for (const auto& [kind, line] :
       {std::pair(ProfileKind::Alloc, "A;B 5000000\n"), std::pair(ProfileKind::Locks, "A;B 5000\n"),
        std::pair(ProfileKind::OffCpu, "A;B 5000\n"), std::pair(ProfileKind::Cpu, "A;B 1\n")}) {
    Profile profile = profile_of({{"A;B", 5e6}});
    profile.info.kind = kind;
    EXPECT_EQ(written_as("folded", profile), line);
  }
}

TEST(Folded, RoundingKeepsTheTotal) {
  EXPECT_EQ(written_as("folded", profile_of({{"A", 1.4}, {"B", 1.3}, {"C", 1.3}})), "A 1\nB 2\nC 1\n");
}

TEST(Writers, KeepHostileTextAsText) {
  const std::string hostile = "</script><b>;\n\x1b[2J\"\xff{{data}}";
  Profile profile;
  profile.info = {.command = hostile, .runtime = hostile, .route = hostile, .notes = {hostile}};
  const StackId method =
      profile.push(empty_stack, profile.intern(Frame{hostile, FrameKind::Dynamic, hostile, hostile, 1}));
  profile.add({profile.push(method, profile.intern(Frame{hostile, FrameKind::Type})),
               profile.intern(Thread{1, hostile})},
              {1, 1});
  for (const std::string_view format : {"text", "folded", "html", "svg", "json", "speedscope"}) {
    const std::string text = written_as(format, profile);
    EXPECT_EQ(text.find_first_of("\x1b\xff"), std::string::npos) << format;
    EXPECT_THAT(text, HasSubstr("x1b[2J")) << format;
    if (format != "text" && format != "folded") {
      EXPECT_THAT(text, Not(HasSubstr("<b>"))) << format;
    }
  }
  EXPECT_EQ(split(written_as("folded", profile), ';').size(), 2);
}

TEST(Writers, WriteAnEmptyProfileWithoutDividingByZero) {
  for (const std::string_view format : {"text", "svg", "json", "speedscope"}) {
    EXPECT_THAT(written_as(format, Profile()), Not(HasSubstr("nan"))) << format;
  }
}

std::string selected_line(LiveTable& table) {
  for (const LiveTable::Line& line : table.screen(80, 24)) {
    if (line.is_selected) return line.text;
  }
  return "";
}

TEST(LiveTable, RatesForgetButTotalsDoNot) {
  LiveTable table;
  table.add(profile_of({{"Burst;=T", 9000}}, 1));
  for (size_t i = 0; i < LiveTable::window_intervals; ++i) table.add(profile_of({{"Steady;=T", 100}}, 1));
  EXPECT_THAT(selected_line(table), testing::ContainsRegex("100 B 100.0% +1 +500 B  Steady +T"));
  table.press(LiveKey::SortByTotal);
  EXPECT_THAT(selected_line(table), testing::ContainsRegex("0 B +0.0% +0 +9.00 kB  Burst"));
}

TEST(LiveTable, PauseHoldsTheScreenAndTheCursorFollowsItsRow) {
  LiveTable table;
  table.add(profile_of({{"A;=T", 3}, {"B;=T", 2}, {"C;=T", 1}}, 1));
  table.press(LiveKey::Down);
  table.press(LiveKey::Pause);
  table.add(profile_of({{"C;=T", 50}, {"B;=T", 90}}, 1));
  EXPECT_THAT(selected_line(table), HasSubstr(" 2 B  B"));
  table.press(LiveKey::Pause);
  EXPECT_THAT(selected_line(table), HasSubstr(" 92 B  B"));
}

TEST(LiveTable, FillsAnyScreenWhateverIsPressed) {
  LiveTable table;
  for (unsigned i = 0; i < 600; ++i) {
    if (i % 50 == 49) table.add(profile_of({{"Main;A;=T", 3}, {"Main;B;=U", 2}, {"", 1}}, 1));
    table.press(static_cast<LiveKey>((i * 2654435761U >> 16) % 12));
    ASSERT_EQ(table.screen(i % 90, 3 + i % 20).size(), 3 + i % 20);
  }
}

}  // namespace
}  // namespace clrprobe
