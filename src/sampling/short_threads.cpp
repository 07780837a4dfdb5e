#include "sampling/short_threads.h"

#include <cmath>

namespace clrprobe {

void ShortThreads::add(Account& account, double total, ThreadId thread) {
  if (total < 1 || total > chance_hole_bytes) return;
  SizeClass& peers = by_size_[std::ilogb(total)];
  if (account.recent().empty()) {
    // So many without a tick are no chance.
    if (peers.owed_bytes > 2 * chance_hole_bytes) {
      unmatched_.insert(unmatched_.end(), peers.owed.begin(), peers.owed.end());
      peers = {};
    }
    peers.owed.emplace_back(thread, total);
    peers.owed_bytes += total;
    account = Account(books_, total);
    return;
  }
  if (peers.owed.empty() || !std::ranges::all_of(account.recent(), &Books::Entry::is_tick)) return;
  Books::Entry lender = account.recent()[books_.random() % account.recent().size()];
  for (const auto& [borrower, bytes] : peers.owed) {
    lender.key.thread = borrower;
    books_.row_of(lender) += {bytes, lender.size > 0 ? bytes / lender.size : 0};
  }
  // The lender's own thread has the same error, which doubles the effect.
  lender.bytes = std::sqrt(peers.owed_bytes * (peers.owed_bytes + 2 * total));
  if (peers.last_lender) books_.add_doubt(lender, *peers.last_lender, 0.5);
  peers = {.last_lender = lender};
}

ShortThreads::Owed ShortThreads::take_unmatched() {
  for (const auto& [size, peers] : std::exchange(by_size_, {}))
    unmatched_.insert(unmatched_.end(), peers.owed.begin(), peers.owed.end());
  return std::exchange(unmatched_, {});
}

}  // namespace clrprobe
