#include "record/cpu/sampling_clock.h"

#include <fmt/core.h>

#include "base/clock.h"
#include "kernel/kernel_support.h"

namespace clrprobe {

struct SamplingClock::Events {
  Events(uint64_t hertz, int program);

  ProcessorEvents events;
};

SamplingClock::Events::Events(uint64_t hertz, int program) {
  perf_event_attr attributes{.type = PERF_TYPE_SOFTWARE, .config = PERF_COUNT_SW_CPU_CLOCK};
  // Asked for as a frequency, a rate that the kernel would throttle is refused instead.
  attributes.sample_freq = hertz;
  attributes.freq = 1;
  attributes.exclude_idle = 1;
  const int error = events.open(attributes, program);
  if (error == EINVAL) {
    throw Error(fmt::format("the kernel does not allow {} samples a second", hertz),
                "lower -F, or raise the sysctl kernel.perf_event_max_sample_rate");
  }
  if (error != 0) throw perf_refusal("cannot start the cpu-clock event", error);
}

void SamplingClock::start(Machinery& machinery, const std::string& program) {
  events_ = machinery.hook<Events>(hertz_, machinery.bpf.program(program));
}

Amount SamplingClock::sample_amount() const {
  const double period_ns = static_cast<double>(ns_per_second) / static_cast<double>(hertz_);
  return {.value = period_ns, .count = 1, .variance = period_ns * period_ns};
}

OwnCount SamplingClock::time_used_by(const Process& target) const {
  constexpr uint64_t unlikely_misses = 20;
  return {target.processor_time_ns() / ns_per_ms, unlikely_misses * 1000 / hertz_ + 1, "ms on a processor"};
}

std::string SamplingClock::description() const {
  return fmt::format("cpu-clock at {} Hz", hertz_);
}

Error never_ran(const Process& target) {
  return Error(fmt::format("nothing was recorded: no sample found process {} on a processor", target.pid()),
               "put it under load, record for longer, or raise -F; `clrprobe offcpu` shows what it waits for",
               ExitStatus::NothingRecorded);
}

std::string check_sampling_clock(const std::string& program) {
  Machinery loaded({.programs = {program}, .ring_bytes = 1 << 16});
  SamplingClock(1).start(loaded, program);
  return "the cpu-clock event";
}

}  // namespace clrprobe
