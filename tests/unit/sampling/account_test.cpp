#include "sampling/account.h"

#include <gtest/gtest.h>

#include "sampling/short_threads.h"

namespace clrprobe {
namespace {

const Books::Entry opening{.key = {1}, .size = 48, .bytes = 24, .is_opening = true};

}  // namespace

TEST(Account, AThreadsFirstObjectStandsForNoMoreThanItsContext) {
  for (const double total : {6e3, 500e3}) {
    Books books;
    Account account(books, 0);
    account.add(opening, 24, 0);
    EXPECT_EQ(account.settle(total, 0), total < 8192 ? 0 : total - 24);
    EXPECT_EQ(books.row_of(opening).value, total < 8192 ? total : 24);
  }
}

TEST(Account, AThreadsFirstObjectTakesNoPartOfAHole) {
  Books books;
  Account account(books, 0);
  account.add(opening, 24, 0);
  account.add({.key = {2}, .size = 64, .bytes = 32}, 100e3, 0);
  EXPECT_EQ(account.settle(100e3, 0), 0);
  EXPECT_EQ(books.row_of(opening).value, 24);
}

TEST(ShortThreads, OneWithOnlyItsFirstObjectBorrowsAnothersTick) {
  Books books;
  ShortThreads threads(books);
  const Books::Entry tick{.key = {2}, .is_tick = true, .size = 64, .bytes = 400e3};
  for (const bool has_tick : {false, true}) {
    Account account(books, 0);
    account.add(opening, 24, 0);
    if (has_tick) account.add(tick, 24 + tick.bytes, 0);
    threads.add(account, 500'024, 0);
    EXPECT_EQ(account.settle(500'024, 0), 0);
  }
  EXPECT_TRUE(threads.take_unmatched().empty());
  EXPECT_EQ(books.row_of(opening).value, 48);
  EXPECT_NEAR(books.row_of(tick).value, 1e6, 1);
}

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

TEST(Account, BoostsMoveBytesBetweenSamplesAndKeepTheirSum) {
  Books books;
  Account account(books, 0);
  const Books::Entry early{.key = {1}, .is_tick = true, .bytes = 20e3, .boost = 5};
  const Books::Entry late{.key = {2}, .is_tick = true, .bytes = 160e3, .boost = 0.625};
  double total = 0;
  for (int i = 0; i < 100; ++i) {
    for (const Books::Entry& entry : {early, late}) account.add(entry, total += entry.bytes, 0);
  }
  EXPECT_EQ(account.settle(total, 0), 0);
  EXPECT_NEAR(books.row_of(early).value, total / 2, 1);
  EXPECT_NEAR(books.row_of(late).value, total / 2, 1);
}

TEST(Account, ALongGapIsNoSurerForBeingCutIntoIntervals) {
  Books books;
  Account account(books, 0);
  double total = 0;
  for (const StackId stack : {1, 2, 1, 1, 2, 2, 1, 2}) account.add({{stack}, true, 64, 1e6}, total += 1e6, 0);
  account.settle(total, 1e9);
  books.by_ticks.clear();
  const Amount& row = books.by_ticks[RowKey({1}, 64)];
  account.settle(total += 400e6, 1e9);
  const double part = row.margin() / row.value;
  for (int interval = 0; interval < 8; ++interval) account.settle(total += 400e6, 1e9);
  EXPECT_GT(part, 0.3);
  EXPECT_NEAR(row.margin() / row.value, part, 0.001);
}

TEST(Account, AGapIsFilledThoughAnIntervalEndsInIt) {
  for (const bool is_in_gap : {true, false}) {
    Books books;
    Account account(books, 0);
    const Books::Entry first{{1}, true, 64, 3e6};
    account.add(first, 3e6, 0);
    account.add({{2}, true, 64, 1e6}, 4e6, 0);
    account.settle(4e6, is_in_gap ? 1e9 : 0);
    books.by_ticks.clear();
    EXPECT_EQ(account.settle(404e6, 1e9), is_in_gap ? 0 : 400e6);
    EXPECT_NEAR(books.row_of(first).value, is_in_gap ? 300e6 : 0, 1);
  }
}

}  // namespace clrprobe
