#include <memory>

#include "cli/command.h"
#include "cli/options/output_options.h"
#include "cli/recording/recording.h"
#include "record/waits/lock_recorder.h"

namespace clrprobe {
namespace {

struct LocksOptions {
  RecordingOptions recording;
  OutputOptions output;
};

ExitStatus record_locks(const LocksOptions& options, const std::vector<std::string>& program) {
  return record_profile(options.recording, options.output, program,
                        locks_kind(options.recording.view(StackView::Cause)));
}

Action define_locks(Options& options) {
  auto chosen = std::make_shared<LocksOptions>();
  add_target_options(options, chosen->recording);
  add_interval_option(options, chosen->recording);
  add_output_options(options, chosen->output);
  add_naming_options(options, chosen->recording);
  return [chosen](const std::vector<std::string>& program) { return record_locks(*chosen, program); };
}

std::string check_locks(const Runtime& runtime) {
  return require_lock_sites(runtime).description();
}

}  // namespace

Command locks_command() {
  return {
      .name = "locks",
      .summary = "Show the time waited for contended locks, by stack",
      .examples = {"sudo clrprobe locks -p 1234 -d 10", "sudo clrprobe locks -p 1234 -d 60 -o locks.html"},
      .define = define_locks,
      .starts_programs = true,
      .check = check_locks};
}

}  // namespace clrprobe
