#include "cli/command.h"
#include "cli/recording/recording.h"
#include "record/overview/overview_kinds.h"
#include "report/overview/overview_writers.h"

namespace clrprobe {
namespace {

constexpr double default_overview_seconds = 10;

struct OverviewArguments {
  RecordingOptions recording;
  OverheadOption overhead;
  OutputOptions output;
};

ExitStatus run_overview(OverviewArguments arguments, const std::vector<std::string>& program) {
  arguments.recording.names.implies_lines = true;
  Outputs outputs(arguments.output);
  outputs.require_formats({"text", "html", "json"});
  Overview overview;
  Recording recording(
      arguments.recording, program,
      overview_kinds(overview, arguments.recording.duration_seconds.value_or(default_overview_seconds),
                     arguments.overhead.budget()));
  add_parts(overview, recording.run_all());
  if (overview.last.time_ns == overview.first.time_ns) {
    const Error error =
        recording.failures().empty()
            ? Error("the process exited before anything could be measured", "", ExitStatus::NothingRecorded)
            : recording.failures().front();
    throw Error(error.what(), error.next_step(), recording.conclude_with(error.status()));
  }
  for (const Error& failure : recording.failures()) overview.info.notes.emplace_back(failure.what());
  for (auto& [part, profile] : overview.parts) outputs.mark_mine(profile);
  const Diagnosis diagnosis = diagnose(overview);
  outputs.write_each(overview.info.start_unix_ns, [&](const Format& format, Sink& out) {
    if (format.name == "text") write_overview_text(overview, diagnosis, out);
    if (format.name == "html") write_overview_html(overview, diagnosis, out);
    if (format.name == "json") write_overview_json(overview, diagnosis, out);
  });
  return recording.conclude_with(ExitStatus::Result);
}

Action define_overview(Options& options) {
  const auto arguments = std::make_shared<OverviewArguments>();
  add_single_target_options(options, arguments->recording, default_overview_seconds);
  options.list("-o,--output", "FILE", arguments->output.paths,
               "Write to FILE, in the format of its ending (.txt .html .json); may repeat; - is stdout");
  options.choice("--format", {"text", "html", "json"}, arguments->output.format,
                 "The format, whatever the ending (default: text)");
  arguments->overhead.add_to(options, "The most time that the target may lose to all kinds together",
                             "takes every event");
  add_mine_option(options, arguments->output);
  add_symbol_file_options(options, arguments->recording);
  return [arguments](const std::vector<std::string>& program) { return run_overview(*arguments, program); };
}

}  // namespace

Command overview_command() {
  return {.name = "overview",
          .summary = "Start here: ten seconds of everything, then what is wrong and what to run next",
          .examples = {"sudo clrprobe overview -p 1234", "sudo clrprobe overview -p 1234 -o - -o first.html"},
          .define = define_overview,
          .starts_programs = true};
}

}  // namespace clrprobe
