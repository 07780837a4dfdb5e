#include "sampling/account.h"

#include <gtest/gtest.h>

namespace clrprobe {

TEST(Account, EachGapGoesToTheSamplesBesideIt) {
  constexpr double sample_bytes = 1e6;
  constexpr double gap_bytes = 1e9;
  constexpr int windows = 40;
  Books books{.max_recent = 1024};
  Account account(books, 0);
  double total = 0;
  for (int window = 0; window < windows; ++window) {
    for (int i = 0; i < 10; ++i)
      account.add({{window == 0 ? 1U : 2U}, true, 0, sample_bytes}, total += sample_bytes, gap_bytes);
    total += gap_bytes;
  }
  EXPECT_EQ(account.settle(total, gap_bytes), 0);
  EXPECT_NEAR(books.by_ticks.at(RowKey({1}, 0)).value / total, 1.0 / windows, 0.02);
}

}  // namespace clrprobe
