#pragma once

#include "profile/markers.h"
#include "profile/profile.h"
#include "runtime/jit_time.h"
#include "symbols/target.h"

namespace clrprobe {

// How much of a process's time goes to compiling: while much does, a recording is of a program that warms up.
class JitMeter {
 public:
  explicit JitMeter(const Target& target)
      : process_(target.process()),
        address_(target.has_runtime() ? find_jit_time(target.runtime()) : std::nullopt) {}

  // Often, since a process that has exited cannot be asked.
  void read() {
    constexpr uint64_t tick_ns = 100;
    if (!address_) return;
    const uint64_t cpu_ns = process_.processor_time_ns();
    const auto ticks = process_.read<uint64_t>(*address_);
    if (ticks && cpu_ns >= now_.cpu_ns && *ticks * tick_ns >= now_.jit_ns) now_ = {*ticks * tick_ns, cpu_ns};
  }

  void describe_interval(ProfileInfo& info) const {
    if (!address_) return;
    info.figures[jit_time_figure] = static_cast<double>(now_.jit_ns - start_.jit_ns);
    info.figures[cpu_time_figure] = static_cast<double>(now_.cpu_ns - start_.cpu_ns);
  }

  void begin_interval() { start_ = now_; }

 private:
  struct Reading {
    uint64_t jit_ns = 0;
    uint64_t cpu_ns = 0;
  };

  const Process& process_;
  std::optional<uint64_t> address_;
  Reading start_;
  Reading now_;
};

}  // namespace clrprobe
