#include "sampling/account.h"

#include <algorithm>
#include <utility>

#include "bpf/shared.h"

namespace clrprobe {
namespace {

// A sample of a few bytes is not made uncertain by a heavy neighbour.
double mean_variance(const Books::Entry& one, const Books::Entry& other) {
  return std::min((one.variance() + other.variance()) / 2, 4 * std::sqrt(one.variance() * other.variance()));
}

}  // namespace

void Books::add_doubt(const Entry& one, const Entry& other, double part) {
  if (one.key.stack == other.key.stack) return;
  const double deviation = std::sqrt(part * mean_variance(one, other));
  const ErrorDraws signs = signs_from(one.luck);
  row_of(one).add_errors(signs, deviation);
  row_of(other).add_errors(signs, -deviation);
}

void Account::add(Books::Entry entry, double covered_to, double excused) {
  if (covered_to <= covered_to_) return;
  const double hole = covered_to - std::exchange(covered_to_, covered_to) - entry.bytes;
  entry.bytes += std::min(hole, 0.0);
  entry.weight = entry.bytes;
  entry.luck = books_->random();
  if (recent_.size() >= books_->max_recent) book_oldest();
  recent_.push_back(entry);
  if (hole > 0) close_hole(hole, chance_hole_bytes + excused);
}

size_t Account::samples_for(double hole_bytes) const {
  if (recent_.empty() || !recent_.front().is_opening) return recent_.size();
  return recent_.size() == 1 && hole_bytes <= double{ALLOCATION_QUANTUM} ? 1 : recent_.size() - 1;
}

// A sample could have fallen into a hole that chance or the budget explains, so its neighbours stand for it.
void Account::close_hole(double bytes, double allowed) {
  if (!has_sample_for(bytes) || bytes > allowed) {
    unseen_ += bytes;
  } else {
    spread(bytes);
  }
}

// Over the latest samples, as many as stand for that much already. It goes by their own weights, or else
// those that stood for the first gap would come to stand for all.
void Account::spread(double bytes) {
  size_t count = 0;
  double weights = 0;
  const size_t available = samples_for(bytes);
  for (double sum = 0; count < available && sum < bytes;) {
    const Books::Entry& entry = recent_[recent_.size() - ++count];
    sum += entry.bytes;
    weights += entry.weight;
  }
  std::vector<Books::Entry> shares;
  for (auto entry = recent_.end() - static_cast<ptrdiff_t>(count); entry != recent_.end(); ++entry) {
    shares.push_back(*entry);
    shares.back().bytes = entry->weight / weights;
    entry->bytes += bytes * shares.back().bytes;
  }
  if (bytes <= chance_hole_bytes || count == 1) return;
  // The program may have changed in the gap, by as much as it did since the last one, or else from the
  // older half of these samples to the newer.
  const ErrorDraws signs = signs_from(recent_.back().luck >> ErrorDraws().size());
  double so_far = 0;
  for (const Books::Entry& share : shares) {
    const double older = std::clamp(0.5 - std::exchange(so_far, so_far + share.bytes), 0.0, share.bytes);
    books_->row_of(share).add_errors(signs,
                                     bytes * (last_gap_.empty() ? share.bytes - 2 * older : share.bytes / 2));
  }
  for (const Books::Entry& share : last_gap_)
    books_->row_of(share).add_errors(signs, -share.bytes * bytes / 2);
  last_gap_ = std::move(shares);
}

// The samples that are not booked yet share their bytes anew, by their boosts.
void Account::level() {
  double bytes = 0;
  double boosted = 0;
  for (const Books::Entry& entry : recent_) {
    bytes += entry.bytes;
    boosted += entry.bytes * entry.boost;
  }
  for (Books::Entry& entry : recent_) {
    const double factor = boosted > 0 ? std::exchange(entry.boost, 1) * bytes / boosted : 1;
    entry.bytes *= factor;
    entry.weight *= factor;
  }
}

// Samples are evenly spaced, so their error shows in the differences between neighbours: none within a phase.
void Account::book_oldest() {
  if (recent_.front().boost != 1) level();
  const Books::Entry entry = recent_.front();
  recent_.pop_front();
  if (entry.bytes == 0) return;
  Amount& row = books_->row_of(entry);
  row.value += entry.bytes;
  if (entry.size > 0) row.count += entry.bytes / entry.size;
  books_->variance_sum += entry.variance();
  books_->entries += 1;
  if (entry.variance() == 0) return;
  if (previous_) books_->add_doubt(entry, *previous_, 0.5);
  has_pair_ = previous_.has_value();
  if (!first_) first_ = entry;
  previous_ = entry;
}

double Account::settle(double total, double excused) {
  total = std::max(total, start_);
  level();
  // The last stride has had its sample and is not over, or has had none yet.
  double excess = covered_to_ - total;
  if (excess < 0)
    close_hole(-excess, chance_hole_bytes + excused + (recent_.empty() ? 0 : 3 * recent_.back().bytes));
  for (; excess > 0 && !recent_.empty(); recent_.pop_back()) {
    if (recent_.back().bytes > excess) {
      recent_.back().bytes -= std::exchange(excess, 0);
      break;
    }
    excess -= recent_.back().bytes;
  }
  Account next(*books_, total);
  for (const Books::Entry& entry : recent_) {
    if (excused > 0 && entry.bytes > 0) next.recent_.emplace_back(entry).bytes = 0;
  }
  while (!recent_.empty()) book_oldest();

  if (first_ && previous_ && has_pair_) {
    books_->add_doubt(*first_, *previous_, 0.5);
  } else if (first_ && books_->lone) {
    books_->add_doubt(*first_, *books_->lone, 1);
    books_->lone.reset();
  } else if (first_) {
    books_->lone = first_;
  }
  const double unseen = std::max(unseen_ - std::max(excess, 0.0), 0.0);
  *this = std::move(next);
  return unseen;
}

}  // namespace clrprobe
