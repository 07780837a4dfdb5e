#include "cli/command.h"
#include "cli/options/output_options.h"
#include "cli/recording/recording.h"
#include "record/calls/call_recorder.h"

namespace clrprobe {
namespace {

struct CallsArguments {
  RecordingOptions recording;
  std::vector<std::string> methods;
  OverheadOption overhead;
  OutputOptions output;
};

ExitStatus run_calls(const CallsArguments& arguments, const std::vector<std::string>& program) {
  const CallOptions chosen{arguments.methods, arguments.overhead.budget(),
                           arguments.recording.view(StackView::Program)};
  return record_profile(arguments.recording, arguments.output, program, calls_kind(chosen));
}

Action define_calls(Options& options) {
  const auto arguments = std::make_shared<CallsArguments>();
  options.list("METHOD", "", arguments->methods,
               "Up to four: Shop.Cart.Add, Cart.Add, 'Shop.Cart.*' or an address");
  options.require("METHOD");
  add_target_options(options, arguments->recording);
  arguments->overhead.add_to(options, "Stop if counting takes more than this over 10 s", "never stops");
  add_output_options(options, arguments->output);
  add_interval_option(options, arguments->recording);
  add_naming_options(options, arguments->recording);
  return [arguments](const std::vector<std::string>& program) { return run_calls(*arguments, program); };
}

}  // namespace

Command calls_command() {
  return {.name = "calls",
          .summary = "Calls of a managed method, by stack",
          .examples = {"sudo clrprobe calls -p 1234 -d 10 Shop.Cart.Add",
                       "sudo clrprobe calls -p 1234 -d 10 Cart.Add Cart.Remove -o calls.html"},
          .define = define_calls,
          .starts_programs = true,
          .check = [](const Runtime&) { return check_breakpoints(); }};
}

}  // namespace clrprobe
