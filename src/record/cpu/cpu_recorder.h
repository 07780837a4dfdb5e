#pragma once

#include "record/cpu/mixed_stacks.h"
#include "record/cpu/sampling_clock.h"

namespace clrprobe {

// Time on the processor, by stack.
class CpuRecorder : public Recorder {
 public:
  static constexpr const char* program = "on_clock";

  CpuRecorder(Target& target, uint64_t hertz, StackView view);

  Session& session() { return session_; }

  void start() override { clock_.start(session_.bpf().program(program)); }
  void stop() override { clock_.stop(); }
  void complete_profile() override { stacks_.clear(); }
  std::optional<OwnCount> own_count() override { return clock_.time_used_by(session_.target().process()); }
  Error why_empty() const override { return never_ran(session_.target().process()); }

 private:
  Session session_;
  MixedStacks stacks_;
  SamplingClock clock_;
};

}  // namespace clrprobe
