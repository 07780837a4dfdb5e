#pragma once

#include <cstdint>
#include <optional>

namespace clrprobe {

// A tick's amount is that of the contexts handed out since the last one, unused ends included. With objects
// of a few kilobytes that is a quarter too much. This finds the factor from a true counter of the same bytes.
class TickCalibration {
 public:
  struct Reading {
    uint64_t window = 0;  // Readings are compared only if the probe stayed in between them.
    uint64_t by_ticks = 0;
    uint64_t by_counter = 0;
  };

  void add(const Reading& now);
  // What a byte of the ticks is worth; 1 until enough is known.
  double factor() const;

 private:
  std::optional<Reading> last_;
  double by_ticks_ = 0;
  double by_counter_ = 0;
};

}  // namespace clrprobe
