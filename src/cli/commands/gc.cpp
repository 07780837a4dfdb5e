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

ExitStatus record_pauses(const GcOptions& options, const std::vector<std::string>& program) {
  OutputFile out(options.output.path);
  PauseWriter writer(out, options.output.is_json());
  Recording recording(
      options.recording, program,
      gc_kind(options.recording.view(StackView::Cause), [&](const GcPause& pause) { writer.add(pause); }));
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
  add_stream_options(options, chosen->output, "one object, with every pause and the summary");
  add_naming_options(options, chosen->recording);
  return [chosen](const std::vector<std::string>& program) { return record_pauses(*chosen, program); };
}

std::string check_gc(const Runtime& runtime) {
  const bool has_stacks = !require_pause_sites(runtime).gc.triggers.empty();
  return has_stacks
             ? "suspension events, and each collection ahead of its gate"
             : "suspension events, and each collection ahead of its gate; for stacks of induced collections, "
               "use `trace --enable-events --stacks GCTriggered`";
}

}  // namespace

Command gc_command() {
  return {.name = "gc",
          .summary = "Print each GC pause with its generation and reason, then a summary",
          .examples = {"sudo clrprobe gc -p 1234", "sudo clrprobe gc -p 1234 -d 60 -o pauses.json"},
          .define = define_gc,
          .starts_programs = true,
          .check = check_gc};
}

}  // namespace clrprobe
