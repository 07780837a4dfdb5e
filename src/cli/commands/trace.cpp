#include "cli/command.h"
#include "cli/options/stream_options.h"
#include "cli/recording/recording.h"
#include "record/events/event_stream.h"
#include "report/files/output_file.h"
#include "report/numbers.h"
#include "report/streams/event_writers.h"
#include "report/streams/stream_text.h"
#include "runtime/events/diagnostics_session.h"
#include "runtime/events/diagnostics_socket.h"
#include "runtime/events/event_index.h"

namespace clrprobe {
namespace {

struct TraceOptions {
  RecordingOptions recording;
  StreamOptions output;
  std::vector<std::string> patterns;
  bool stacks = false;
  bool enable_events = false;
};

ExitStatus trace_events(const TraceOptions& options, const std::vector<std::string>& program) {
  OutputFile out(options.output.path);
  const auto print = options.output.is_json() ? write_event_json : write_event_text;
  double printed = 0;
  EventStreamOptions stream{.patterns = options.patterns,
                            .enable_events = options.enable_events,
                            .after_batch = [&] { out.flush(); }};
  if (options.stacks) stream.stacks = options.recording.view(StackView::Cause);
  stream.on_event = [&](const TracedEvent& event) {
    print(event, out);
    ++printed;
  };
  Recording recording(options.recording, program, event_stream_kind(stream));
  const auto finish = [&](const Profile& profile) {
    out.commit();
    notify(fmt::format("{} events, {}", format_count(printed), describe_shortfalls(profile.info.quality)));
  };
  recording.run({.write = finish, .has_status_line = !out.is_stream()});
  return recording.conclude();
}

Action define_trace(Options& options) {
  auto chosen = std::make_shared<TraceOptions>();
  add_single_target_options(options, chosen->recording);
  options.flag("--stacks", chosen->stacks, "Show each event's stack");
  options.flag("--enable-events", chosen->enable_events,
               "Open shut gates, by a session over the diagnostics socket");
  add_stream_options(options, chosen->output, "one object on each line");
  add_naming_options(options, chosen->recording);
  options.list("PATTERN", "", chosen->patterns, "Names of events, with * and ?; see `clrprobe events`");
  options.require("PATTERN");
  return [chosen](const std::vector<std::string>& program) { return trace_events(*chosen, program); };
}

std::string check_trace(const Runtime& runtime) {
  const EventIndex index(runtime);
  if (runtime.version().major == 2)
    return "events that fire now; the others need COMPlus_EnableEventLog=1 at the start";
  try {
    return "events that fire now; the others with --enable-events, through " +
           DiagnosticsSocket(runtime.process()).path();
  } catch (const Error& error) {
    return fmt::format("only events that fire now, since {}", error.what());
  }
}

}  // namespace

Command trace_command() {
  return {
      .name = "trace",
      .summary = "Print the runtime's events as they happen, with their payloads",
      .examples = {"sudo clrprobe trace -p 1234 --stacks ExceptionThrown",
                   "sudo clrprobe trace -p 1234 --enable-events --format json 'MethodLoad*' 'GCHeapStats*'"},
      .define = define_trace,
      .starts_programs = true,
      .check = check_trace};
}

}  // namespace clrprobe
