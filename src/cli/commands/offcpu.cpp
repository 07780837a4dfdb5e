#include "cli/command.h"
#include "cli/options/alloc_options.h"
#include "cli/options/output_options.h"
#include "record/waits/offcpu_recorder.h"

namespace clrprobe {
namespace {

struct OffCpuArguments {
  RecordingOptions recording;
  bool shows_idle = false;
  std::string max_overhead = "2";
  OutputOptions output;
};

Action define_offcpu(Options& options) {
  const auto arguments = std::make_shared<OffCpuArguments>();
  add_target_options(options, arguments->recording);
  options.flag("--idle", arguments->shows_idle, "Also show pool and runtime threads that wait for work");
  options.text("--max-overhead", "PERCENT|off", arguments->max_overhead,
               "The most time to spend on stacks, in percent of one core (default: 2); off takes every wait");
  add_output_options(options, arguments->output);
  add_interval_option(options, arguments->recording);
  add_naming_options(options, arguments->recording);
  return [arguments](const std::vector<std::string>& program) {
    const OffCpuOptions chosen{parse_overhead(arguments->max_overhead), arguments->shows_idle,
                               arguments->recording.view(StackView::Time)};
    Outputs outputs(arguments->output, arguments->recording.interval_seconds.has_value());
    Recording recording(arguments->recording, program, false);
    OffCpuRecorder recorder(recording.target(), chosen);
    return recording.run(recorder.session(), recorder,
                         [&](const Profile& profile) { outputs.write(profile); });
  };
}

}  // namespace

Command offcpu_command() {
  return {.name = "offcpu",
          .summary = "Time blocked, by stack",
          .examples = {"sudo clrprobe offcpu -p 1234 -d 10",
                       "sudo clrprobe offcpu -p 1234 -d 10 --idle -o offcpu.html"},
          .define = define_offcpu,
          .starts_programs = true,
          .check = [](const Runtime&) { return check_offcpu(); }};
}

}  // namespace clrprobe
