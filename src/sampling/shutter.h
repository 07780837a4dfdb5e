#pragma once

#include <cstdint>

#include "bpf/shared.h"
#include "sampling/draws.h"

namespace clrprobe {

// Decides for how long probes that take every event may be in. While savings last they are in all the time;
// in a storm, for short windows at random times.
class Shutter {
 public:
  // `budget` is a share of one core, and `hit_ns` what a hit costs when it is not taken.
  Shutter(double budget, double hit_ns, volatile HitMeter& meter, uint32_t seed);

  // Once the probes are in.
  void open(uint64_t now_ns);
  // While it is open. Returns when the window ended, or 0 if it goes on.
  uint64_t review_window(uint64_t now_ns);
  // Once it has ended. Returns when the next may begin, which a later call may put off.
  uint64_t review_gap(uint64_t now_ns);
  // The hits since the window ended.
  uint64_t turned_away() const;
  // What the target has lost so far.
  double spent_ns() const { return spent_ns_; }

 private:
  void keep_accounts(uint64_t now_ns);
  void allow_hits();

  double budget_;
  double hit_ns_;
  volatile HitMeter& meter_;
  Random random_;

  double savings_ns_;
  double spent_ns_ = 0;
  double sample_ns_ = 4000;
  uint64_t reviewed_ns_ = 0;
  HitMeter reviewed_{};
  uint64_t opened_ns_ = 0;
  uint64_t storm_start_ns_ = 0;
  double rest_ns_ = 0;  // Of this gap, if there is no debt; 0 while it is open.
};

}  // namespace clrprobe
