#include "cli/command.h"
#include "cli/options/alloc_options.h"
#include "cli/recording/recording.h"
#include "record/leaks/leak_recorder.h"
#include "record/leaks/native_recorder.h"

namespace clrprobe {
namespace {

struct LeaksArguments {
  RecordingOptions recording;
  AllocFlags flags;
  bool malloc = false;
  OutputOptions output;
};

ExitStatus record_leaks(const LeaksArguments& arguments, const std::vector<std::string>& program) {
  const AllocOptions options = alloc_options(arguments.flags, arguments.recording);
  return record_profile(arguments.recording, arguments.output, program,
                        arguments.malloc ? native_leaks_kind(options) : leaks_kind(options));
}

Action define_leaks(Options& options) {
  const auto arguments = std::make_shared<LeaksArguments>();
  add_target_options(options, arguments->recording);
  options.flag("--malloc", arguments->malloc,
               "Follow native memory from malloc and its kin, in place of managed objects");
  add_output_options(options, arguments->output);
  arguments->flags.overhead.add_to(options, "The most time that the target may lose",
                                   "takes every tick, or every call");
  add_naming_options(options, arguments->recording);
  return [arguments](const std::vector<std::string>& program) { return record_leaks(*arguments, program); };
}

}  // namespace

Command leaks_command() {
  return {.name = "leaks",
          .summary = "What was allocated during the recording and is still alive, and what holds it",
          .examples = {"sudo clrprobe leaks -p 1234 -d 60", "sudo clrprobe leaks -p 1234 -d 60 -o leaks.html",
                       "sudo clrprobe leaks -p 1234 -d 60 --malloc"},
          .define = define_leaks,
          .starts_programs = true,
          .check = check_leaks};
}

}  // namespace clrprobe
