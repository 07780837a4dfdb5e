#include "sampling/audit.h"

#include <gtest/gtest.h>

namespace clrprobe {
namespace {

const RowKey rare({1}, 64);
const RowKey common({2}, 64);

// The ticks say 80 and 120 MB. Each finding shows two equal halves, and they cover so much of either row.
Rows corrected(double rare_covered, double common_covered) {
  constexpr size_t groups = 16;
  Rows rows;
  rows[rare].value = 80e6;
  rows[common].value = 120e6;
  Audit audit;
  for (size_t group = 0; group < groups; ++group) {
    for (const auto& [key, covered] : {std::pair(rare, rare_covered), {common, common_covered}})
      audit.add_finding(key, {{rare, 0.5}, {common, 0.5}}, group, rows[key].value * covered / groups);
  }
  audit.correct(rows);
  return rows;
}

TEST(Audit, WindowsThatFallShortForAllRowsFavourNone) {
  EXPECT_NEAR(corrected(0.6, 0.4).at(rare).value, 100e6, 1e6);
}

TEST(Audit, WhatFindingsDoNotReachWidensTheInterval) {
  const Amount row = corrected(0.2, 0.2).at(rare);
  EXPECT_LT(row.value, 95e6);
  EXPECT_NEAR(row.value, 100e6, row.margin());
}

}  // namespace
}  // namespace clrprobe
