#include <gtest/gtest.h>
#include <filesystem>
#include <future>

#include "agent/outputs/pusher.h"
#include "agent/outputs/store.h"
#include "base/clock.h"
#include "profile/views.h"
#include "report/files/stored_name.h"

namespace clrprobe {

TEST(Outbox, WhileOneJobIsStuckItKeepsTheNewestWithinItsBound) {
  std::promise<void> has_begun;
  std::promise<void> may_end;
  std::vector<int> done;
  Outbox outbox(100);
  outbox.post({10, [&] {
                 has_begun.set_value();
                 may_end.get_future().wait();
                 return Delivery();
               }});
  has_begun.get_future().wait();
  for (int i = 0; i < 50; ++i) outbox.post({30, [&done, i] { return done.push_back(i), Delivery(); }});
  EXPECT_EQ(outbox.counts().queued_bytes, 100);
  may_end.set_value();
  outbox.close(UINT64_MAX);
  EXPECT_EQ(done, (std::vector{47, 48, 49}));
  EXPECT_EQ(outbox.counts().dropped, 47);
}

TEST(Outbox, AtTheEndADeadServerIsTriedOnce) {
  int attempts = 0;
  Outbox outbox(100);
  for (int i = 0; i < 5; ++i)
    outbox.post({1, [&] { return ++attempts, Delivery{Delivery::Outcome::Later}; }, UINT64_MAX});
  outbox.close(UINT64_MAX);
  EXPECT_EQ(attempts, 1);
  EXPECT_EQ(outbox.counts().dropped, 5);
}

TEST(Export, KeepsItsTotalAndItsEndpointsWithinTheServersLimit) {
  Profile profile;
  const StackId root = profile.push(empty_stack, profile.intern(Frame{"[GET /a]", FrameKind::Endpoint}));
  for (uint32_t i = 1; i <= 30'000; ++i)
    profile.add({profile.push_marker(root, std::to_string(i / 2)), profile.intern(Thread{i}), Heap::Normal,
                 profile.intern(Labels{{"held_by", "x"}})},
                {1.0 * i, 1});
  const Profile reduced = reduced_for_export(profile);
  EXPECT_EQ(reduced.samples().size(), 10'001);
  EXPECT_EQ(reduced.total().value, profile.total().value);
  for (const auto& [key, amount] : reduced.samples())
    ASSERT_EQ(reduced.labels(key.labels), (Labels{{endpoint_label, "GET /a"}}));
}

TEST(SeriesName, HasNothingOfTheTargetsThatWouldEndALabel) {
  EXPECT_EQ(series_name_of({{"service", "a{b} c"}, {"pod", "x,host=y}"}, {"pid", "7"}}),
            "a_b__c{pid=7,pod=x_host_y_}");
}

TEST(Store, StaysWithinItsSizeWithMoreFilesThanItRemembers) {
  namespace fs = std::filesystem;
  std::string folder = "/dev/shm/clrprobe-store-XXXXXX";
  ASSERT_NE(mkdtemp(folder.data()), nullptr);
  constexpr uint64_t kept = 4200;
  constexpr uint64_t written = 9000;
  const uint64_t start_ns = clock_ns(CLOCK_REALTIME);
  const auto name = [&](uint64_t i) {
    return stored_name_of({.pid = 1, .program = "../a_b", .start_unix_ns = start_ns + i * ns_per_ms});
  };
  Store store({folder, 3600 * ns_per_second, kept * 4096});
  for (uint64_t i = 0; i < written; ++i) EXPECT_EQ(store.write(name(i), "x").why, "");
  EXPECT_TRUE(fs::exists(folder + "/" + name(written - kept)));
  EXPECT_EQ(fs::remove_all(folder), kept + 1);
}

}  // namespace clrprobe
