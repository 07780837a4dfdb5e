#pragma once

#include <cstdint>
#include <string>

#include "kernel/processor_events.h"
#include "record/session.h"

namespace clrprobe {

// The kernel's cpu-clock, which needs no hardware counter and so works in virtual machines too.
class SamplingClock {
 public:
  static constexpr int64_t max_hertz = 20'000;

  explicit SamplingClock(uint64_t hertz) : hertz_(hertz) {}

  void start(int program);
  void stop() { events_.close(); }

  // What one sample stands for.
  Amount sample_amount() const;
  OwnCount time_used_by(const Process& target) const;
  std::string description() const;

 private:
  uint64_t hertz_;
  ProcessorEvents events_;
};

// For a recording in which the clock never found the target running.
Error never_ran(const Process& target);

// For doctor: starts the clock, with a program that waits for clrprobe itself.
std::string check_sampling_clock(const std::string& program);

}  // namespace clrprobe
