#include <memory>

#include "cli/command.h"
#include "cli/options/output_options.h"
#include "cli/recording/recording.h"
#include "record/events/exception_recorder.h"

namespace clrprobe {
namespace {

struct ExceptionsOptions {
  RecordingOptions recording;
  OutputOptions output;
  bool messages = false;
};

ExitStatus record_exceptions(const ExceptionsOptions& options, const std::vector<std::string>& program) {
  return record_profile(options.recording, options.output, program,
                        exceptions_kind(options.recording.view(StackView::Cause), options.messages));
}

Action define_exceptions(Options& options) {
  auto chosen = std::make_shared<ExceptionsOptions>();
  add_target_options(options, chosen->recording);
  options.flag("--messages", chosen->messages,
               "Keep one message for each stack; it may hold your users' data");
  add_interval_option(options, chosen->recording);
  add_output_options(options, chosen->output);
  add_naming_options(options, chosen->recording);
  return [chosen](const std::vector<std::string>& program) { return record_exceptions(*chosen, program); };
}

std::string check_exceptions(const Runtime& runtime) {
  require_throw_counter(runtime);
  return "every throw";
}

}  // namespace

Command exceptions_command() {
  return {.name = "exceptions",
          .summary = "Count throws by type and stack, caught ones too",
          .examples = {"sudo clrprobe exceptions -p 1234 -d 10",
                       "sudo clrprobe exceptions -p 1234 -d 60 -o exceptions.html"},
          .define = define_exceptions,
          .starts_programs = true,
          .check = check_exceptions};
}

}  // namespace clrprobe
