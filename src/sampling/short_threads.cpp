#include "sampling/short_threads.h"

#include <cmath>

namespace clrprobe {

void ShortThreads::add(Account& account, double total, ThreadId thread) {
  if (total < 1 || total > chance_hole_bytes) return;
  SizeClass& peers = by_size_[std::ilogb(total)];
  if (const double owed = total - account.covered_to(); !account.has_sample_for(owed)) {
    // So many without a tick are no chance.
    if (peers.owed_bytes > 2 * chance_hole_bytes) {
      unmatched_.insert(unmatched_.end(), peers.owed.begin(), peers.owed.end());
      peers = {};
    }
    peers.owed.emplace_back(thread, owed);
    peers.owed_bytes += owed;
    account.settle(account.covered_to(), 0);
    account = Account(books_, total);
    return;
  }
  if (peers.owed.empty()) return;
  std::vector<Books::Entry> ticks;
  std::ranges::copy_if(account.recent(), std::back_inserter(ticks), &Books::Entry::is_tick);
  if (ticks.empty()) return;
  Books::Entry lender = ticks[books_.random() % ticks.size()];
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
