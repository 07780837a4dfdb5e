#include "symbols/method_pattern.h"

#include <gtest/gtest.h>

#include "base/error.h"

namespace clrprobe {
namespace {

TEST(MethodPattern, TakesTheWaysThatPeopleTypeAName) {
  for (const char* typed :
       {"Shop.Cart.Line.Add", "Line.Add", "Add", "line.add", " Add() ", "Cart+Line::Add", "Shop.*", "*.A*",
        "Line<System.Int32,T>.Add", "Shop.Cart.Line<System.Int32, T>.Add"}) {
    EXPECT_TRUE(MethodPattern(typed).matches("Shop.Cart.Line<System.Int32, T>.Add")) << typed;
  }
}

TEST(MethodPattern, MatchesWholePartsOnly) {
  for (const char* typed : {"dd", "ine.Add", "Line", "Int32", "Line<System.Int64, T>.Add", "Ad?", "[A]dd"})
    EXPECT_FALSE(MethodPattern(typed).matches("Shop.Cart.Line<System.Int32, T>.Add")) << typed;
}

TEST(MethodPattern, NamesThatTheCompilerMakes) {
  EXPECT_TRUE(MethodPattern("Search.{lambda#1}").matches("Shop.Catalog.Search.{lambda#1}"));
  EXPECT_FALSE(MethodPattern("Search").matches("Shop.Catalog.Search.{lambda#1}"));
  EXPECT_TRUE(
      MethodPattern("List<System.Byte[]>.Add").matches("System.Collections.Generic.List<System.Byte[]>.Add"));
  EXPECT_TRUE(MethodPattern("Cart::.ctor").matches("Shop.Cart..ctor"));
}

TEST(MethodPattern, RefusesParametersAndNothing) {
  EXPECT_THROW(MethodPattern("Add(int)"), Error);
  EXPECT_THROW(MethodPattern(" "), Error);
}

}  // namespace
}  // namespace clrprobe
