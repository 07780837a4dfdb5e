#include <deque>
#include <mutex>

#include "cli/command.h"
#include "cli/options/stream_options.h"
#include "cli/recording/recording.h"
#include "record/events/gc_recorder.h"
#include "report/files/output_file.h"
#include "report/streams/pause_writer.h"

namespace clrprobe {
namespace {

struct GcOptions {
  RecordingOptions recording;
  StreamOptions output;
};

ExitStatus record_intervals(const GcOptions& options, const std::vector<std::string>& program) {
  Outputs outputs({.paths = {options.output.path}, .format = options.output.is_json() ? "json" : "text"},
                  true);
  // An interval is written on another thread, while the next one's pauses come in.
  std::mutex guard;
  std::deque<GcPause> pauses;
  const auto add = [&](const GcPause& pause) {
    const std::lock_guard lock(guard);
    pauses.push_back(pause);
  };
  const auto take_before = [&](uint64_t end_unix_ns) {
    const std::lock_guard lock(guard);
    std::vector<GcPause> taken;
    for (; !pauses.empty() && pauses.front().start_unix_ns < end_unix_ns; pauses.pop_front())
      taken.push_back(std::move(pauses.front()));
    return taken;
  };
  const auto write = [&](const Profile& profile) {
    const std::vector<GcPause> taken = take_before(profile.info.start_unix_ns + profile.info.duration_ns);
    outputs.write_each(profile.info.start_unix_ns, [&](const Format&, Sink& out) {
      PauseWriter writer(out, options.output.is_json());
      for (const GcPause& pause : taken) writer.add(pause);
      writer.finish(profile.info);
    });
  };
  Recording recording(options.recording, program,
                      gc_kind(options.recording.view(StackView::Cause), add, true));
  recording.run({.write = write, .has_status_line = options.output.path != "-"});
  return recording.conclude();
}

ExitStatus record_pauses(const GcOptions& options, const std::vector<std::string>& program) {
  if (options.recording.interval_seconds) return record_intervals(options, program);
  OutputFile out(options.output.path);
  PauseWriter writer(out, options.output.is_json());
  Recording recording(
      options.recording, program,
      gc_kind(
          options.recording.view(StackView::Cause), [&](const GcPause& pause) { writer.add(pause); }, true));
  const auto finish = [&](const Profile& profile) {
    writer.finish(profile.info);
    out.commit();
  };
  recording.run({.write = finish, .has_status_line = !out.is_stream()});
  return recording.conclude();
}

Action define_gc(Options& options) {
  auto chosen = std::make_shared<GcOptions>();
  add_single_target_options(options, chosen->recording);
  add_interval_option(options, chosen->recording);
  add_stream_options(options, chosen->output, "one object, with every pause and the summary");
  add_naming_options(options, chosen->recording);
  return [chosen](const std::vector<std::string>& program) { return record_pauses(*chosen, program); };
}

std::string check_gc(const Runtime& runtime) {
  const bool has_stacks = !require_pause_sites(runtime).gc.triggers.empty();
  return has_stacks ? "every pause and collection"
                    : "every pause and collection; for stacks of induced collections, use `trace "
                      "--enable-events --stacks GCTriggered`";
}

}  // namespace

Command gc_command() {
  return {.name = "gc",
          .summary = "Print each GC pause with its generation, reason and heap size, then a summary",
          .examples = {"sudo clrprobe gc -p 1234", "sudo clrprobe gc -p 1234 -d 60 -o pauses.json"},
          .define = define_gc,
          .starts_programs = true,
          .check = check_gc};
}

}  // namespace clrprobe
