#pragma once

#include <map>
#include <utility>
#include <vector>

#include "sampling/account.h"

namespace clrprobe {

// Whether a thread of 100 KB gets a tick at all is chance. So the ticks of those that did stand for the
// others too, if they ended at about the same time and with about the same bytes.
class ShortThreads {
 public:
  using Owed = std::vector<std::pair<ThreadId, double>>;

  explicit ShortThreads(Books& books) : books_(books) {}

  // A thread has ended. If its bytes are taken over, its account is left with nothing to settle.
  void add(Account& account, double total, ThreadId thread);
  // The threads for which no such sample came.
  Owed take_unmatched();

 private:
  struct SizeClass {
    Owed owed;
    double owed_bytes = 0;
    std::optional<Books::Entry> last_lender;
  };

  Books& books_;
  std::map<int, SizeClass> by_size_;
  Owed unmatched_;
};

}  // namespace clrprobe
