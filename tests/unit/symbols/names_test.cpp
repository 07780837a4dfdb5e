#include <gtest/gtest.h>

#include "symbols/csharp_names.h"
#include "symbols/perf_map_names.h"

namespace clrprobe {
namespace {

std::string cart_method(std::vector<std::string> nested, const std::string& method,
                        std::vector<std::string> arguments = {}) {
  nested.insert(nested.begin(), "Cart");
  return csharp_method_name({"Shop", std::move(nested), std::move(arguments)}, method);
}

TEST(CSharpNames, MethodsReadAsTheyWereWritten) {
  EXPECT_EQ(cart_method({}, ".ctor"), "Shop.Cart..ctor");
  EXPECT_EQ(cart_method({"<AddAsync>d__3"}, "MoveNext"), "Shop.Cart.AddAsync");
  EXPECT_EQ(cart_method({"<Get>d__3`1"}, "MoveNext", {"T"}), "Shop.Cart.Get<T>");
  EXPECT_EQ(cart_method({"<Items>d__3"}, "<>m__Finally1"), "Shop.Cart.Items.{state machine}.{finally}");
  EXPECT_EQ(cart_method({"<System-IEnumerable<T>-GetEnumerator>d__5"}, "MoveNext"),
            "Shop.Cart.System.IEnumerable<T>.GetEnumerator");
  EXPECT_EQ(cart_method({"<>c"}, "<Add>b__12_1"), "Shop.Cart.Add.{lambda#2}");
  EXPECT_EQ(cart_method({"<>c__DisplayClass4_0`1"}, "<Add>b__0", {"T"}), "Shop.Cart.Add<T>.{lambda#1}");
  EXPECT_EQ(cart_method({"<>c"}, ".cctor"), "Shop.Cart.{lambdas}..cctor");
  EXPECT_EQ(cart_method({}, "<Add>g__Check_All|1_0"), "Shop.Cart.Add.Check_All");
  EXPECT_EQ(cart_method({"<>c", "<<<Main>$>b__0_0>d"}, "MoveNext"), "Shop.Cart.Main.{lambda#1}");
  EXPECT_EQ(cart_method({"<<Add>g__Retry|1_0>d"}, "MoveNext"), "Shop.Cart.Add.Retry");
  EXPECT_EQ(cart_method({}, "<unbalanced"), "Shop.Cart.<unbalanced");
}

TEST(CSharpNames, ArgumentsGoToTheTypesThatDeclareThem) {
  EXPECT_EQ(csharp_type_name({"", {"Map`2", "Page", "Row`1"}, {"A", "B", "C"}}), "Map<A, B>.Page.Row<C>");
  EXPECT_EQ(csharp_type_name({"", {"Map`99999999999"}, {"A"}}), "Map<A>");
  EXPECT_EQ(csharp_type_name({"", {"<>z__ReadOnlyArray`1"}, {"A"}}), "{ReadOnlyArray}<A>");
  EXPECT_EQ(csharp_type_name({"Shop", {"<Rules>F0A1B__Local"}}), "Shop.Local");
  EXPECT_EQ(csharp_type_name({"", {"<Module>"}}), "<Module>");
}

TEST(PerfMapNames, TheRuntimesLinesReadLikeNamesFromMemory) {
  const PerfMapName plain = parse_perf_map_name("void [App] Shop.Program::MakeOrders()[OptimizedTier1]");
  EXPECT_EQ(plain.frame, (Frame{"Shop.Program.MakeOrders", FrameKind::Application, "App"}));
  EXPECT_EQ(plain.tier, "OptimizedTier1");
  EXPECT_EQ(parse_perf_map_name("instance void [App] Shop.Cart+<AddAsync>d__3::MoveNext()").frame.name,
            "Shop.Cart.AddAsync");
  EXPECT_EQ(
      parse_perf_map_name("instance class [App]Shop.Row[] [System.Linq] System.Linq.Set`2+Slot[System.Byte[],"
                          "Shop.Box`1[System.Int32]]::Find(method void *(int32))[QuickJitted]")
          .frame,
      (Frame{"System.Linq.Set<System.Byte[], Shop.Box<System.Int32>>.Slot.Find", FrameKind::Framework,
             "System.Linq"}));
  EXPECT_EQ(
      parse_perf_map_name("object [Anonymously Hosted DynamicMethods Assembly] dynamicClass::Read(Row)()")
          .frame,
      (Frame{"Read(Row)", FrameKind::Dynamic}));
  EXPECT_EQ(parse_perf_map_name("stub<12> GenerateLookupStub<GenerateLookupStub>").frame.kind,
            FrameKind::Stub);
  EXPECT_EQ(parse_perf_map_name("stub ReportStubBlock<VSD_LookupStub>").frame.kind, FrameKind::Stub);
}

TEST(PerfMapNames, OtherProgramsNamesStay) {
  for (const char* name : {"LazyCompile:*main app.js:1", "jit::loop(int)", "py::f:/a [b] c.py"}) {
    EXPECT_EQ(parse_perf_map_name(name).frame.name, name);
  }
}

}  // namespace
}  // namespace clrprobe
