#include <fmt/format.h>

#include <algorithm>
#include <memory>

#include "base/text.h"
#include "cli/command.h"
#include "cli/options/stream_options.h"
#include "cli/recording.h"
#include "record/events/event_recorder.h"
#include "report/escape.h"
#include "report/numbers.h"
#include "runtime/events/diagnostics_socket.h"

namespace clrprobe {
namespace {

struct TraceOptions {
  RecordingOptions recording;
  StreamOptions output;
  std::vector<std::string> patterns;
  bool stacks = false;
  bool enable_events = false;
};

struct TracedEvent {
  uint64_t unix_ns = 0;
  uint32_t tid = 0;
  std::string_view thread_name;
  const RuntimeEvent* event = nullptr;
  std::vector<FieldText> payload;
  std::optional<std::vector<std::string>> stack;  // From the leaf up.
};

void print_event_as_text(const TracedEvent& traced, Sink& out) {
  out.print("{} {:>7} {}", format_time_of_day(traced.unix_ns), traced.tid, traced.event->name);
  for (const FieldText& field : traced.payload) {
    const bool needs_quotes = field.text.empty() || field.text.find_first_of(" \"") != std::string::npos;
    std::string text = printable(field.text);
    for (size_t at = text.find('"'); at != std::string::npos; at = text.find('"', at + 2))
      text.insert(at, "\\");
    out.print(" {0}={1}{2}{1}", field.name, needs_quotes ? "\"" : "", text);
  }
  out.write("\n");
  if (!traced.stack) return;
  for (const std::string& frame : *traced.stack) out.print("    {}\n", printable(frame));
}

void print_event_as_json(const TracedEvent& traced, Sink& out) {
  const uint64_t microseconds = traced.unix_ns / 1000;
  out.print(R"({{"time":{}.{:06},"tid":{},"thread":{},"provider":"{}","event":"{}","payload":{{)",
            microseconds / 1'000'000, microseconds % 1'000'000, traced.tid, json_string(traced.thread_name),
            traced.event->provider, traced.event->name);
  const char* separator = "";
  for (const FieldText& field : traced.payload) {
    out.print("{}\"{}\":{}", std::exchange(separator, ","), field.name,
              field.is_literal ? field.text : json_string(field.text));
  }
  out.write("}");
  if (traced.stack) {
    std::vector<std::string> frames(traced.stack->size());
    std::ranges::transform(*traced.stack, frames.begin(), json_string);
    out.print(",\"stack\":[{}]", fmt::join(frames, ","));
  }
  out.write("}\n");
}

// Shows each batch of events at once, and in a storm says that some are missing while it lasts.
class StreamingRecorder : public EventRecorder {
 public:
  StreamingRecorder(Session& session, EventPlan plan, bool wants_stacks, bool is_held,
                    const Handler& on_event, Sink& out)
      : EventRecorder(session, std::move(plan), wants_stacks, is_held, on_event),
        session_(session),
        out_(out) {}

  uint64_t on_wake_up(uint64_t /*now_ns*/) override {
    out_.flush();
    if (session_.lost_samples() > 0 && !std::exchange(has_warned_, true)) {
      notify("events are being lost: they come faster than they can be written");
    }
    return never;
  }

 private:
  Session& session_;
  Sink& out_;
  bool has_warned_ = false;
};

ExitStatus trace_events(const TraceOptions& options, const std::vector<std::string>& program) {
  OutputFile out(options.output.path);
  Recording recording(options.recording, program);
  const EventIndex index(recording.target().runtime());
  EventPlan plan = plan_events(index, index.routes_matching(options.patterns), {options.enable_events});
  Session session(recording.target(), ProfileKind::Events, bpf_options_for(plan, options.stacks));

  const auto print = options.output.is_json() ? print_event_as_json : print_event_as_text;
  const uint64_t unix_offset_ns = unix_offset_of_samples_ns();
  double printed = 0;
  const auto on_event = [&](const EventPlan::Probe& probe, const Sample& sample) {
    TracedEvent traced{sample.time_ns + unix_offset_ns, session.outer_thread_id(sample), sample.thread_name,
                       probe.event,
                       decode_payload(session, probe.event->family(), probe.site.fields, sample)};
    if (options.stacks) {
      traced.stack =
          frame_names(session.profile(), session.stack_of(sample, options.recording.view(StackView::Cause)));
    }
    print(traced, out);
    ++printed;
  };
  StreamingRecorder recorder(session, std::move(plan), options.stacks, !program.empty(), on_event, out);
  const auto finish = [&](const Profile& profile) {
    out.commit();
    notify(fmt::format("{} events, {}", format_count(printed), describe_shortfalls(profile.info.quality)));
  };
  return recording.run(session, recorder, finish, !out.is_stream());
}

Action define_trace(Options& options) {
  auto chosen = std::make_shared<TraceOptions>();
  add_target_options(options, chosen->recording);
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
