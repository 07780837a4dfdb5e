#include "profile/views.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "profile/filter.h"
#include "profile/wait_rows.h"

namespace clrprobe {
namespace {

Profile resumed_request() {
  Profile profile;
  StackId stack = empty_stack;
  for (const Frame& frame :
       {Frame{.name = "[GET /orders/{id}]", .kind = FrameKind::Endpoint, .only_in = Stacks::Logical},
        Frame{.name = "Shop.Action", .kind = FrameKind::Application, .only_in = Stacks::Logical},
        Frame{.name = "System.Pool", .kind = FrameKind::Framework, .only_in = Stacks::Physical},
        Frame{.name = "System.Read", .kind = FrameKind::Framework}})
    stack = profile.push(stack, profile.intern(frame));
  profile.add({stack}, {8, 1});
  return profile;
}

std::vector<std::string> only_stack_in(const Profile& profile, Stacks view) {
  const Profile viewed = view_of(profile, view);
  return viewed.samples().size() == 1 ? viewed.names_from_leaf(viewed.samples().begin()->first.stack)
                                      : std::vector<std::string>();
}

TEST(Views, EachHasItsOwnFramesAndBothHaveTheEndpoint) {
  EXPECT_THAT(only_stack_in(resumed_request(), Stacks::Logical),
              testing::ElementsAre("System.Read", "Shop.Action", "[GET /orders/{id}]"));
  EXPECT_THAT(only_stack_in(resumed_request(), Stacks::Physical),
              testing::ElementsAre("System.Read", "System.Pool"));
  EXPECT_TRUE(has_endpoints(view_of(resumed_request(), Stacks::Physical)));
}

TEST(Views, APatternSeesOneViewAndTheEndpoint) {
  const auto keeps = [](const std::string& pattern, Stacks view) {
    return !Filter({.include = {pattern}}).apply(resumed_request(), view).samples().empty();
  };
  EXPECT_TRUE(keeps("Shop.Action", Stacks::Logical));
  EXPECT_FALSE(keeps("Shop.Action", Stacks::Physical));
  EXPECT_TRUE(keeps("[GET /orders/{id}]", Stacks::Physical));
  EXPECT_TRUE(keeps("GET /orders/{id}", Stacks::Logical));
}

TEST(Views, FoldingMarksOnlyTheViewThatHasNoMethodLeft) {
  const Profile folded = Filter({.fold_framework = true}).apply(resumed_request());
  EXPECT_THAT(only_stack_in(folded, Stacks::Logical),
              testing::ElementsAre("Shop.Action", "[GET /orders/{id}]"));
  EXPECT_THAT(only_stack_in(folded, Stacks::Physical), testing::ElementsAre("[framework]"));
}

TEST(PoolHealth, BusyWorkersOrOneBadMomentAreNoStarvation) {
  PoolHealth pool;
  for (int i = 0; i < 20; ++i) pool.add_look(8, i == 5 ? 8 : 1, 100);
  EXPECT_FALSE(pool.is_starved());
  EXPECT_TRUE(pool.is_behind());
}

TEST(PoolHealth, AStarvedPoolIsDescribedAsItWasThen) {
  PoolHealth pool;
  for (int i = 0; i < 10; ++i) pool.add_look(8, 8, 100);
  pool.add_look(9, 0, 0);
  EXPECT_TRUE(pool.is_starved());
  EXPECT_EQ(std::tuple(pool.workers, pool.blocked, pool.queued), std::tuple(8, 8, 100));
}

}  // namespace
}  // namespace clrprobe
