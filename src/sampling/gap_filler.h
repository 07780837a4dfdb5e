#pragma once

#include <deque>
#include <optional>

#include "profile/profile.h"

namespace clrprobe {

// Estimates what happened while a Shutter was closed, from the ends of the windows on both sides of the gap.
// The more the two differ, the wider the rows' intervals are.
class GapFiller {
 public:
  // Estimates are added to `samples`. What neither window can explain goes to `unseen`.
  GapFiller(Samples& samples, SampleKey unseen, uint64_t start_ns)
      : samples_(samples), unseen_(unseen), known_since_ns_(start_ns) {}

  // What a window shows, with the time that it took.
  void observe(const SampleKey& key, const Amount& amount, uint64_t from_ns, uint64_t until_ns);
  // Once all of the window that ends then has been observed.
  void begin_gap(uint64_t time_ns);
  // `events`: how many there were in the gap, if the target counts them.
  void end_gap(uint64_t time_ns, std::optional<double> events);
  // All until then has been observed. A gap that has ended is filled once enough is known of the next window.
  void advance(uint64_t time_ns);
  // Fills what is open, and returns the length of all gaps since the last call.
  uint64_t complete_interval(uint64_t time_ns, std::optional<double> events);
  void copy_ids(KeyCopier& copy);

 private:
  struct Observed {
    SampleKey key;
    double value = 0;
    double count = 0;
    uint64_t from_ns = 0;
    uint64_t until_ns = 0;
  };
  // By the nanosecond.
  using Rates = Samples;

  Rates rates_until(uint64_t time_ns) const;
  void fill(const Rates* after);

  Samples& samples_;
  SampleKey unseen_;
  std::deque<Observed> recent_;
  uint64_t known_since_ns_;

  Rates before_;
  std::optional<uint64_t> gap_start_ns_;
  std::optional<uint64_t> gap_end_ns_;
  std::optional<double> gap_events_;
  uint64_t filled_ns_ = 0;
};

}  // namespace clrprobe
