#include <gtest/gtest.h>

#include <random>

#include "base/error.h"
#include "profile/comparison.h"
#include "profile/example.h"
#include "profile/filter.h"

namespace clrprobe {
namespace {

TEST(Profile, InternsStacksAsAMapWould) {
  Profile profile;
  std::map<std::pair<StackId, FrameId>, StackId> expected;
  std::mt19937 random(1);
  for (int i = 0; i < 20000; ++i) {
    // Long chains, as real stacks have, between branches from old nodes.
    const bool extends_chain = i % 1000 < 300 || random() % 4 == 0;
    const std::pair<StackId, FrameId> node(
        extends_chain ? profile.stack_count() - 1 : random() % std::min<size_t>(profile.stack_count(), 2000),
        random() % 5);
    const StackId id = profile.push(node.first, node.second);
    ASSERT_EQ(id, expected.try_emplace(node, expected.size() + 1).first->second);
    ASSERT_EQ(std::pair(profile.caller(id), profile.leaf(id)), node);
  }
}

TEST(Profile, LabelsShowTheLineOrElseTheIlOffset) {
  EXPECT_EQ(frame_label({.name = "A.B", .file = "/src/Cart.cs", .line = 12}), "A.B (Cart.cs:12)");
  EXPECT_EQ(frame_label({.name = "A.B", .file = "C:\\src\\Cart.cs", .line = 12}), "A.B (Cart.cs:12)");
  EXPECT_EQ(frame_label({.name = "A.B", .il_offset = 26}), "A.B (IL_001a)");
  EXPECT_EQ(frame_label({.name = "a\nb"}), "a\\nb");
}

TEST(Summary, ChargesTheInnermostManagedMethodAndCountsRecursionOnce) {
  const Profile profile = profile_of({{"A;B;A;~memcpy;=T", 60}, {"A;B;=T", 30}, {"~start;~gc", 10}});
  const Summary summary(profile);
  const std::vector<Row> rows = summary.rows(Grouping::Method);
  ASSERT_EQ(rows.size(), 3);
  EXPECT_EQ(std::tuple(summary.label(rows[0].id), rows[0].amount.value, rows[0].inclusive_value),
            std::tuple("A", 60, 90));
  EXPECT_EQ(std::tuple(summary.label(rows[1].id), rows[1].amount.value, rows[1].inclusive_value),
            std::tuple("B", 30, 90));
  EXPECT_EQ(summary.label(rows[2].id), "gc");
}

TEST(Summary, AddsVariancesAndMergesWhatReadsTheSame) {
  Profile profile;
  for (const auto& [module, variance] : {std::pair("One", 900.0), std::pair("Two", 1600.0)}) {
    const StackId stack =
        profile.push(empty_stack, profile.intern(Frame{"A", FrameKind::Application, module}));
    profile.add({stack, profile.intern(Thread{1, module})}, {100, 1, variance});
  }
  const std::vector<Row> rows = Summary(profile).rows(Grouping::Stack);
  ASSERT_EQ(rows.size(), 1);
  EXPECT_DOUBLE_EQ(rows[0].amount.margin(), 98);
}

StackValues filtered(const FilterOptions& options) {
  return values_of(Filter(options).apply(profile_of({{"~start;Main;Add;System.List.Grow;=System.Byte[]", 5},
                                                     {"~start;Main;Pay;=Order", 3},
                                                     {"[cut];System.Pool.Run;=Task", 2}})));
}

TEST(Filter, IncludesAnyAndExcludesAll) {
  EXPECT_EQ(filtered({.include = {"^Main$", "Task"}, .exclude = {"Add|Nothing"}}),
            (StackValues{{"start;Main;Pay;Order", 3}, {"[cut];System.Pool.Run;Task", 2}}));
}

TEST(Filter, TakesBracketsOfNamesLiterally) {
  EXPECT_EQ(filtered({.include = {"Byte[]$"}}),
            (StackValues{{"start;Main;Add;System.List.Grow;System.Byte[]", 5}}));
  EXPECT_EQ(filtered({.include = {"[cut]"}}), (StackValues{{"[cut];System.Pool.Run;Task", 2}}));
  EXPECT_EQ(filtered({.include = {"^P[a-c]y"}}), (StackValues{{"start;Main;Pay;Order", 3}}));
}

TEST(Filter, FocusMakesTheMatchTheRoot) {
  EXPECT_EQ(filtered({.focus = {"Pay"}, .threads = true}), (StackValues{{"[thread unknown];Pay;Order", 3}}));
}

TEST(Filter, FoldingKeepsEveryByte) {
  EXPECT_EQ(
      filtered({.fold_framework = true}),
      (StackValues{{"Main;Add;System.Byte[]", 5}, {"Main;Pay;Order", 3}, {"[framework];[cut];Task", 2}}));
}

TEST(Filter, RefusesABadPatternAndSurvivesALongName) {
  EXPECT_THROW(Filter({.include = {"a("}}), Error);
  const std::string name(200'000, 'a');
  EXPECT_EQ(Filter({.include = {"^(a|b)*$"}}).apply(profile_of({{name, 1}})).total().value, 1);
}

TEST(Comparison, ComparesRates) {
  const Comparison comparison(profile_of({{"A;=T", 100}, {"B;=T", 50}}, 10),
                              profile_of({{"C;=T", 2}, {"A;=T", 40}}, 2));
  const Summary summary(comparison.both());
  std::vector<std::tuple<std::string, double, double>> changes;
  for (const Change& change : comparison.changes(Grouping::Method)) {
    changes.emplace_back(summary.label(change.id), change.before, change.after);
  }
  EXPECT_EQ(changes, (decltype(changes){{"A", 10, 20}, {"B", 5, 0}, {"C", 0, 1}}));
  EXPECT_EQ(comparison.total().delta(), 6);
}

TEST(Comparison, ComparesTotalsIfADurationIsUnknown) {
  EXPECT_EQ(Comparison(profile_of({{"A", 100}}, 10), profile_of({{"A", 40}})).total().delta(), -60);
}

TEST(Comparison, RefusesDifferentKinds) {
  Profile locks;
  locks.info.kind = ProfileKind::Locks;
  EXPECT_THROW(Comparison(Profile(), locks), Error);
}

}  // namespace
}  // namespace clrprobe
