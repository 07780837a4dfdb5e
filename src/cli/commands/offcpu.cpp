#include "cli/command.h"
#include "cli/options/output_options.h"
#include "cli/recording/recording.h"
#include "record/waits/offcpu_recorder.h"

namespace clrprobe {
namespace {

struct OffCpuArguments {
  RecordingOptions recording;
  bool shows_idle = false;
  OverheadOption overhead;
  OutputOptions output;
};

Action define_offcpu(Options& options) {
  const auto arguments = std::make_shared<OffCpuArguments>();
  add_target_options(options, arguments->recording);
  options.flag("--idle", arguments->shows_idle, "Also show pool and runtime threads that wait for work");
  arguments->overhead.add_to(options, "The most time to spend on stacks", "takes every wait");
  add_output_options(options, arguments->output);
  add_interval_option(options, arguments->recording);
  add_naming_options(options, arguments->recording);
  return [arguments](const std::vector<std::string>& program) {
    const OffCpuOptions chosen{arguments->overhead.budget(), arguments->shows_idle,
                               arguments->recording.view(StackView::Time)};
    return record_profile(arguments->recording, arguments->output, program, offcpu_kind(chosen));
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
