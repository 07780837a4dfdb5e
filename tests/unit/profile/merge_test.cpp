#include "profile/merge.h"

#include <gmock/gmock.h>

#include "profile/example.h"
#include "profile/summary.h"
#include "profile/unseen_doubt.h"

namespace clrprobe {
namespace {

using testing::ElementsAre;

Profile of_process(uint32_t pid, double bytes, uint64_t start_ns, std::vector<std::string> notes = {}) {
  Profile profile = profile_of({{"App.Main;=App.Order", bytes}});
  profile.info = {.pid = pid,
                  .program = "Shop",
                  .runtime = pid == 1 ? ".NET 8" : ".NET 10",
                  .start_unix_ns = start_ns,
                  .duration_ns = 100,
                  .quality = {.samples = 5},
                  .notes = std::move(notes)};
  return profile;
}

TEST(MergeProcesses, KeepsEachProcessApartUnderOneStack) {
  const Profile whole =
      merge_processes({of_process(1, 10, 1000), of_process(2, 30, 1050), of_process(3, 20, 990)});
  EXPECT_EQ(values_of(whole), (StackValues{{"App.Main;App.Order", 60}}));
  const Summary summary(whole);
  std::vector<std::string> rows;
  for (const Row& row : summary.rows(Grouping::Process))
    rows.push_back(summary.row_label(Grouping::Process, row.id));
  EXPECT_THAT(rows, ElementsAre("2 Shop", "3 Shop", "1 Shop"));
  EXPECT_EQ(count_processes(whole), 3);
  EXPECT_EQ(whole.info.runtime, ".NET 8; .NET 10");
  EXPECT_EQ(whole.info.start_unix_ns, 990);
  EXPECT_EQ(whole.info.duration_ns, 160);
  EXPECT_EQ(whole.info.quality.samples, 15);
}

TEST(MergeProcesses, SaysWhomANoteIsAbout) {
  const Profile whole =
      merge_processes({of_process(1, 1, 0, {"all", "two"}), of_process(2, 1, 0, {"one", "all"}),
                       of_process(3, 1, 0, {"two", "all"})});
  EXPECT_THAT(whole.info.notes, ElementsAre("all", "processes 1, 3: two", "process 2: one"));
}

TEST(Merger, WhatAnIntervalDidNotSeeWidensTheRowsOfItsProcessOnce) {
  const auto interval = [](uint32_t pid, const std::string& stack, double seen, double unseen) {
    Profile profile;
    profile.info.pid = pid;
    if (seen > 0) profile.add({stack_of(profile, stack)}, {seen, 1, 1});
    if (unseen > 0) profile.add({stack_of(profile, "[unseen];=[unseen]")}, {unseen});
    add_doubt_for_unseen(profile, profile.samples());
    return profile;
  };
  const Profile whole = merge_processes({interval(1, "App.A", 6000, 0), interval(1, "", 0, 700),
                                         interval(1, "App.B", 4000, 300), interval(2, "App.C", 5000, 0)});
  std::map<std::string, double> margins;
  for (const auto& [key, amount] : whole.samples())
    margins[whole.frame(whole.leaf(key.stack)).name] = amount.margin();
  EXPECT_NEAR(margins.at("App.A"), 600, 40);
  EXPECT_NEAR(margins.at("App.B"), 400, 30);
  EXPECT_LT(margins.at("App.C"), 2);
}

TEST(KeyCopier, CopiesOnlyWhatAKeyNeeds) {
  Profile from = profile_of({{"App.Unused;App.Other", 1}});
  const SampleKey key{stack_of(from, "App.Main;=App.Order"), from.intern(Thread{7, "worker"}), Heap::Large,
                      from.intern(Labels{{"pod", "shop-1"}})};
  StackTable to;
  const SampleKey copy = KeyCopier(from, to)(key);
  EXPECT_THAT(to.names_from_leaf(copy.stack), ElementsAre("App.Order", "App.Main"));
  EXPECT_EQ(to.thread(copy.thread), (Thread{7, "worker"}));
  EXPECT_EQ(to.labels(copy.labels), (Labels{{"pod", "shop-1"}}));
  EXPECT_EQ(copy.heap, Heap::Large);
  EXPECT_EQ(to.frame_count(), 2);
}

}  // namespace
}  // namespace clrprobe
