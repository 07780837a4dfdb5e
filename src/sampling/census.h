#pragma once

#include <map>
#include <tuple>

#include "profile/profile.h"

namespace clrprobe {

// Small objects of one type and of about one size.
struct Stratum {
  FrameId type = 0;
  uint8_t size_class = 0;

  static Stratum of(FrameId type, uint64_t size);
  bool operator==(const Stratum&) const = default;
  bool operator<(const Stratum& other) const {
    return std::tie(type, size_class) < std::tie(other.type, other.size_class);
  }
};

struct StratumBytes {
  double bytes = 0;
  double objects = 0;
};

using StratumTotals = std::map<Stratum, StratumBytes>;

// True shares of the small objects, from whole runs of them read off the heap.
//
// The objects that cause refills are a fair sample only while the program has no short cycle; with one,
// the refills lock on to it. A run has no stacks, but it misses nothing.
class Census {
 public:
  struct Share {
    double share = 0;
    double variance = 0;
    double variance_in_windows = 0;  // As if the windows were all that was allocated.
    double bytes_per_object = 0;
  };

  // `weight` is the number of such runs that this one stands for.
  void add_run(const StratumTotals& run, double weight);
  void add_runs(const Census& other) { add(other, 1); }
  // For a window that stands for `scale` times its size. Its runs are then one observation, not many.
  void add_window(const Census& window, double scale);

  size_t run_count() const { return run_count_; }
  std::map<Stratum, Share> shares() const;

 private:
  // With y a stratum's weighted bytes in an observation and t all of that observation's: the sums that the
  // variance of y / t needs.
  struct Spread {
    double y_squared = 0;
    double y_times_t = 0;
  };
  struct Sums {
    double y = 0;
    double objects = 0;
    Spread of_runs;
    Spread of_windows;
  };

  void add(const Census& other, double scale);

  std::map<Stratum, Sums> sums_;
  double t_ = 0;
  double t_squared_of_runs_ = 0;
  double t_squared_of_windows_ = 0;
  size_t run_count_ = 0;
};

}  // namespace clrprobe
