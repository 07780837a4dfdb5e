#include "cli/command.h"
#include "cli/options/output_options.h"
#include "cli/recording/recording.h"
#include "record/cpu/cpu_recorder.h"
#include "record/cpu/sampling_clock.h"

namespace clrprobe {
namespace {

struct CpuArguments {
  RecordingOptions recording;
  std::optional<int64_t> hertz;
  OutputOptions output;
};

Action define_cpu(Options& options) {
  const auto arguments = std::make_shared<CpuArguments>();
  add_target_options(options, arguments->recording);
  options.integer("-F,--frequency", "HZ", arguments->hertz, 1, SamplingClock::max_hertz,
                  "Samples a second on each processor (default: 99)");
  add_output_options(options, arguments->output);
  add_interval_option(options, arguments->recording);
  add_naming_options(options, arguments->recording);
  return [arguments](const std::vector<std::string>& program) {
    // Not 100, which would keep step with the program's timers.
    const Kind kind = cpu_kind(arguments->hertz.value_or(99), arguments->recording.view(StackView::Time));
    return record_profile(arguments->recording, arguments->output, program, kind);
  };
}

}  // namespace

Command cpu_command() {
  return {.name = "cpu",
          .summary = "Time on the processor, by stack: managed, native and kernel",
          .examples = {"sudo clrprobe cpu -p 1234 -d 30",
                       "sudo clrprobe cpu -p 1234 -d 30 -F 999 --lines -o cpu.html"},
          .define = define_cpu,
          .starts_programs = true,
          .check = [](const Runtime&) { return check_cpu(); }};
}

}  // namespace clrprobe
