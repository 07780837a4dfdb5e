#include "record/cpu/cpu_recorder.h"

#include "record/channel.h"
#include "record/cpu/mixed_stacks.h"
#include "record/cpu/sampling_clock.h"

namespace clrprobe {
namespace {

constexpr const char* clock_program = "on_clock";

class CpuRecorder : public Recorder {
 public:
  CpuRecorder(Channel& channel, uint64_t hertz, StackView view)
      : channel_(channel), stacks_(channel, view), clock_(hertz) {
    channel.set_route(clock_.description());
    channel.define(
        {.wants_stack = true, .on_sample = [this](const Sample& sample) {
           channel_.add({stacks_.stack_of(sample), channel_.thread_of(sample)}, clock_.sample_amount());
         }});
  }

  void start() override { clock_.start(channel_.machinery(), clock_program); }
  void stop() override { clock_.stop(); }
  void copy_ids(KeyCopier& /*copy*/) override { stacks_.clear(); }
  std::optional<OwnCount> own_count() override { return clock_.time_used_by(channel_.target().process()); }
  Error why_empty() const override { return never_ran(channel_.target().process()); }

 private:
  Channel& channel_;
  MixedStacks stacks_;
  SamplingClock clock_;
};

}  // namespace

Kind cpu_kind(uint64_t hertz, StackView view) {
  return {.channel = CHANNEL_CPU,
          .profile = ProfileKind::Cpu,
          .programs = {clock_program},
          .ring_bytes = 16 << 20,
          .needs_runtime = false,
          .make_recorder = recorder_maker<CpuRecorder>(hertz, view)};
}

std::string check_cpu() {
  return check_sampling_clock(clock_program);
}

}  // namespace clrprobe
