#include "cli/command.h"
#include "cli/recording/recording.h"
#include "record/waits/waits_recorder.h"

namespace clrprobe {
namespace {

constexpr double default_waits_seconds = 5;

struct WaitsArguments {
  RecordingOptions recording;
  OutputOptions output;
};

ExitStatus record_waits(WaitsArguments arguments, const std::vector<std::string>& program) {
  // A pending await has no other.
  if (arguments.output.stacks.empty()) arguments.output.stacks = "logical";
  return record_profile(arguments.recording, arguments.output, program, waits_kind(true));
}

Action define_waits(Options& options) {
  const auto arguments = std::make_shared<WaitsArguments>();
  add_single_target_options(options, arguments->recording, default_waits_seconds);
  add_output_options(options, arguments->output);
  options.flag("--lines", arguments->recording.names.lines,
               "Add IL offsets where there is no PDB; source lines are always on here");
  add_symbol_file_options(options, arguments->recording);
  return [arguments](const std::vector<std::string>& program) { return record_waits(*arguments, program); };
}

}  // namespace

Command waits_command() {
  return {
      .name = "waits",
      .summary = "Why requests are slow while the CPU is idle: blocked threads, pending awaits and the pool",
      .examples = {"sudo clrprobe waits -p 1234", "sudo clrprobe waits -p 1234 -d 30 -o waits.html"},
      .define = define_waits,
      .starts_programs = true,
      .check = check_waits};
}

}  // namespace clrprobe
