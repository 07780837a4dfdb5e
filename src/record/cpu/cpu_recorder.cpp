#include "record/cpu/cpu_recorder.h"

namespace clrprobe {

CpuRecorder::CpuRecorder(Target& target, uint64_t hertz, StackView view)
    : session_(target, ProfileKind::Cpu, {.programs = {program}, .ring_bytes = 16 << 20}),
      stacks_(session_, view),
      clock_(hertz) {
  session_.profile().info.route = clock_.description();
  session_.define({.on_sample = [this](const Sample& sample) {
    session_.profile().add({stacks_.stack_of(sample), session_.thread_of(sample)}, clock_.sample_amount());
  }});
}

}  // namespace clrprobe
