#include "cli/command.h"
#include "cli/options/alloc_options.h"
#include "cli/options/output_options.h"
#include "cli/recording/recording.h"

namespace clrprobe {
namespace {

struct AllocArguments {
  RecordingOptions recording;
  AllocFlags flags;
  OutputOptions output;
};

Action define_alloc(Options& options) {
  const auto arguments = std::make_shared<AllocArguments>();
  add_target_options(options, arguments->recording);
  add_output_options(options, arguments->output);
  add_interval_option(options, arguments->recording);
  add_alloc_options(options, arguments->flags);
  add_naming_options(options, arguments->recording);
  return [arguments](const std::vector<std::string>& program) {
    return record_profile(arguments->recording, arguments->output, program,
                          alloc_kind(alloc_options(arguments->flags, arguments->recording)));
  };
}

}  // namespace

Command alloc_command() {
  return {.name = "alloc",
          .summary = "Bytes and objects allocated, by stack and type",
          .examples = {"sudo clrprobe alloc -p 1234 -d 10",
                       "sudo clrprobe alloc -p 1234 -d 10 -o alloc.html -o alloc.pb.gz",
                       "sudo clrprobe alloc --by type -- dotnet app.dll"},
          .define = define_alloc,
          .starts_programs = true,
          .check = check_alloc};
}

}  // namespace clrprobe
