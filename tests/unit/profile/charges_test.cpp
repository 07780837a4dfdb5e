#include "profile/charges.h"

#include <gtest/gtest.h>

#include "profile/filter.h"
#include "profile/method_changes.h"
#include "profile/method_rows.h"
#include "profile/ownership.h"

namespace clrprobe {
namespace {

Frame own_frame(const char* name, uint32_t line = 0) {
  return {name, FrameKind::Application, "Shop", "/src/Cart.cs", line};
}

Frame framework_frame(const char* name) {
  return {name, FrameKind::Framework, "System.Private.CoreLib"};
}

void add_stack(Profile& profile, const std::vector<Frame>& frames, double value) {
  StackId stack = empty_stack;
  for (const Frame& frame : frames) stack = profile.push(stack, profile.intern(frame));
  profile.add({stack}, {value});
}

TEST(Charges, NamesAreAsShortAsTheUserWritesThem) {
  EXPECT_EQ(simple_type_name("System.Collections.Generic.Dictionary<Shop.Id, Shop.Order[]>.Entry[]"),
            "Dictionary<Id, Order[]>.Entry[]");
  EXPECT_EQ(simple_method_name("System.Collections.Generic.List<Shop.Order>.Add"), "List.Add");
  EXPECT_EQ(simple_method_name("System.Text.StringBuilder..ctor"), "StringBuilder..ctor");
  EXPECT_EQ(simple_method_name("Shop.Cart.Add.{lambda#1}"), "Cart.Add.{lambda#1}");
  EXPECT_EQ(simple_method_name("malloc"), "malloc");
}

TEST(Charges, AnActionThatWasInlinedIntoGeneratedCodeIsNotChargedToMiddleware) {
  const Frame middleware{"Serilog.RequestLogging.Invoke", FrameKind::Application, "Serilog"};
  const Frame generated{"lambda_method102", FrameKind::Dynamic};
  Profile profile;
  add_stack(profile,
            {middleware, framework_frame("Microsoft.AspNetCore.Mvc.Invoker.Next"), generated,
             framework_frame("System.Threading.Tasks.Task<System.Int32>.get_Result")},
            99);
  add_stack(profile, {middleware, Frame{"Regex1_Scan", FrameKind::Dynamic}}, 1);
  profile.info.assemblies["Serilog"] = {.is_own = false};
  mark_own_code(profile);

  const std::vector<MethodRow> rows = method_rows(profile, Scope::OwnCode);
  ASSERT_EQ(rows.size(), 2U);
  EXPECT_EQ(rows[0].name, "lambda_method102");
  EXPECT_EQ(rows[0].lines[0].work.text(), "via Task.Result");
  EXPECT_EQ(place_text(rows[1], rows[1].lines[0]), "[outside your code] Serilog");

  const std::vector<MethodRow> folded =
      method_rows(Filter({.fold_framework = true}).apply(profile), Scope::AllCode);
  EXPECT_EQ(folded[0].name, "lambda_method102");
  EXPECT_EQ(folded[1].name, middleware.name);
}

TEST(Charges, FSharpCoreIsNeverTheUsers) {
  Profile profile;
  add_stack(profile,
            {own_frame("Shop.total", 3),
             {"Microsoft.FSharp.Collections.ListModule.Map", FrameKind::Application, "FSharp.Core"}},
            1);
  mark_own_code(profile);
  const MethodRow first = method_rows(profile, Scope::OwnCode).front();
  EXPECT_EQ(place_text(first, first.lines[0]), "Shop.total (Cart.cs:3)");
}

TEST(MethodChanges, AnUnchangedMethodWhoseLinesMovedHasNoChange) {
  Profile before, after;
  for (const auto& [line, value] : {std::pair(10U, 1.0), {12U, 13.0}, {14U, 5.0}}) {
    add_stack(before, {own_frame("Shop.Cart.Add", line)}, value);
    add_stack(after, {own_frame("Shop.Cart.Add", line + 2)}, value);
  }
  const MethodChange change = method_changes(before, after, Scope::OwnCode).at(0);
  EXPECT_EQ(change.verdict, MethodChange::Verdict::Chance);
  ASSERT_EQ(change.lines.size(), 3U);
  for (const LineChange& line : change.lines) EXPECT_EQ(line.change.delta(), 0) << line.line;
}

TEST(MethodChanges, ACalleeThatBecameCheaperDidNotMove) {
  Profile before, after;
  add_stack(before, {own_frame("Caller")}, 100);
  add_stack(before, {own_frame("Caller"), own_frame("Callee")}, 200);
  add_stack(after, {own_frame("Caller")}, 110);
  const MethodChange first = method_changes(before, after, Scope::OwnCode).at(0);
  EXPECT_EQ(first.name, "Callee");
  EXPECT_EQ(first.verdict, MethodChange::Verdict::Itself);
}

TEST(MethodChanges, InliningIsAMoveThoughTheTotalFellALittle) {
  Profile before, after;
  add_stack(before, {own_frame("Caller")}, 100);
  add_stack(before, {own_frame("Caller"), own_frame("Callee")}, 120);
  add_stack(before, {own_frame("Caller"), own_frame("Callee"), own_frame("Inner")}, 100);
  add_stack(after, {own_frame("Caller")}, 308);
  for (const MethodChange& change : method_changes(before, after, Scope::OwnCode))
    EXPECT_EQ(change.verdict, MethodChange::Verdict::Moved) << change.name;
}

}  // namespace
}  // namespace clrprobe
