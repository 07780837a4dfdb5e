#include "cli/command.h"
#include "cli/options/alloc_options.h"
#include "cli/options/output_options.h"
#include "record/calls/call_recorder.h"

namespace clrprobe {
namespace {

struct CallsArguments {
  RecordingOptions recording;
  std::vector<std::string> methods;
  std::string max_overhead = "2";
  OutputOptions output;
};

ExitStatus run_calls(const CallsArguments& arguments, const std::vector<std::string>& program) {
  const CallOptions chosen{arguments.methods, parse_overhead(arguments.max_overhead),
                           arguments.recording.view(StackView::Program)};
  Outputs outputs(arguments.output, arguments.recording.interval_seconds.has_value());
  Recording recording(arguments.recording, program);
  CallRecorder recorder(recording.target(), chosen);
  const ExitStatus status =
      recording.run(recorder.session(), recorder, [&](const Profile& profile) { outputs.write(profile); });
  // The counts so far were written, but a script must not take them for the whole.
  if (const auto& too_hot = recorder.too_hot()) throw Error(*too_hot);
  return status;
}

Action define_calls(Options& options) {
  const auto arguments = std::make_shared<CallsArguments>();
  options.list("METHOD", "", arguments->methods,
               "Up to four: Shop.Cart.Add, Cart.Add, 'Shop.Cart.*' or an address");
  options.require("METHOD");
  add_target_options(options, arguments->recording);
  options.text("--max-overhead", "PERCENT|off", arguments->max_overhead,
               "Stop if counting takes more than this, in percent of one core over 10 s (default: 2)");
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
