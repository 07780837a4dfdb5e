#pragma once

#include <algorithm>
#include <deque>
#include <optional>
#include <vector>

#include "sampling/draws.h"
#include "sampling/rows.h"

namespace clrprobe {

// A thread makes this much without a tick once in 20,000 times.
inline constexpr double chance_hole_bytes = 1 << 20;

// What the accounts of all threads have booked, for the small heap or for the others.
struct Books {
  struct Entry {
    SampleKey key;
    bool is_tick = false;
    double size = 0;  // Of its object; 0 if that is not known.
    double bytes = 0;
    double weight = 0;  // Its bytes before it came to stand for any hole.
    double boost = 1;   // How many times its bytes it should have, beside its neighbours.
    // Its thread's first object. That always refills, so it tells nothing beyond its own context.
    bool is_opening = false;
    // The signs of its errors. It keeps them, since it is wrong alike in all intervals that it stands in.
    Random::result_type luck = 0;
    RowKey row() const { return {key, size}; }
    // What it adds to its row's variance, if it was picked by chance.
    double variance() const { return bytes * std::max(bytes - size, 0.0); }
  };

  Amount& row_of(const Entry& entry) { return (entry.is_tick ? by_ticks : by_refills)[entry.row()]; }
  // Either might have been the other's row, which would move bytes between the two. `part` is of their mean
  // variance: half where each is compared with two neighbours.
  void add_doubt(const Entry& one, const Entry& other, double part);

  Rows by_ticks;
  Rows by_refills;
  std::optional<Entry> lone;  // A thread's only sample, until another such comes to compare it with.
  double variance_sum = 0;    // These two: of all entries.
  double entries = 0;
  size_t max_recent = 32;  // How many samples may come to stand for a hole.
  Random random;
};

// One thread's bytes on the small heap or on the others. The thread counts them itself, and each sample
// stands for a stretch of that count; here the stretches are made to cover it exactly.
class Account {
 public:
  Account(Books& books, double start) : books_(&books), covered_to_(start), start_(start) {}

  // `entry.bytes` is its weight. `excused` bytes may have passed since the last one while the probe was
  // away on purpose.
  void add(Books::Entry entry, double covered_to, double excused);
  // Books all up to the thread's count, and gives the bytes that no sample stands for. If a gap has come
  // since the last samples, they are kept to stand for the rest of it.
  double settle(double total, double excused);
  // For when their ids are no longer valid.
  void forget_kept_samples() { *this = Account(*books_, start_); }

  bool has_sample_for(double hole_bytes) const { return samples_for(hole_bytes) > 0; }
  // Its samples that are not booked yet, which for a short thread is all.
  const std::deque<Books::Entry>& recent() const { return recent_; }
  double start() const { return start_; }
  double covered_to() const { return covered_to_; }

 private:
  // How many of the latest may stand for such a hole.
  size_t samples_for(double hole_bytes) const;
  void close_hole(double bytes, double allowed);
  void spread(double bytes);
  void level();
  void book_oldest();

  Books* books_;
  double covered_to_;
  double start_;
  double unseen_ = 0;
  std::deque<Books::Entry> recent_;  // Not booked yet, since they may have to stand for more.
  std::vector<Books::Entry> last_gap_;
  std::optional<Books::Entry> first_;  // These two: of those booked that were picked by chance.
  std::optional<Books::Entry> previous_;
  bool has_pair_ = false;
};

}  // namespace clrprobe
