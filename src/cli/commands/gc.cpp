#include <fmt/format.h>

#include <algorithm>
#include <memory>

#include "base/text.h"
#include "cli/command.h"
#include "cli/options/stream_options.h"
#include "cli/recording.h"
#include "record/events/gc_recorder.h"
#include "report/escape.h"
#include "report/numbers.h"

namespace clrprobe {
namespace {

constexpr size_t histogram_bar_width = 40;

struct GcOptions {
  RecordingOptions recording;
  StreamOptions output;
};

std::string duration_text(uint64_t nanoseconds) {
  return format_duration(static_cast<double>(nanoseconds));
}

std::string count_text(uint64_t count) {
  return format_count(static_cast<double>(count));
}

std::string number_text(const Collection& collection, const char* unknown) {
  return collection.number ? std::to_string(*collection.number) : unknown;
}

void print_pause_as_text(const GcPause& pause, uint64_t unix_ns, bool is_first, Sink& out) {
  const auto row = [&](std::string_view time, std::string_view length, auto number, auto generation,
                       std::string_view reason) {
    out.print("{:<15}  {:>8}  {:>7}  {:>3}  {}\n", time, length, number, generation, reason);
  };
  if (is_first) row("TIME", "PAUSE", "GC", "GEN", "REASON");
  std::string time = format_time_of_day(unix_ns);
  std::string length = duration_text(pause.duration_ns);
  for (const Collection& collection : pause.collections) {
    row(std::exchange(time, ""), std::exchange(length, ""), number_text(collection, "-"),
        collection.generation,
        collection.reason + (collection.is_background ? " (background, first pause)" : ""));
  }
  if (pause.continues) {
    row(time, length, number_text(*pause.continues, "-"), pause.continues->generation,
        pause.continues->reason + " (background, second pause)");
  } else if (pause.collections.empty()) {
    row(time, length, "-", "-", "no collection began");
  }
  for (const std::string& frame : pause.requester) out.print("    {}\n", printable(frame));
}

void print_pause_as_json(const GcPause& pause, uint64_t unix_ns, bool is_first, Sink& out) {
  const auto as_json = [](const Collection& collection) {
    return fmt::format(R"({{"number":{},"generation":{},"background":{},"reason":"{}"}})",
                       number_text(collection, "null"), collection.generation, collection.is_background,
                       collection.reason);
  };
  std::vector<std::string> collections(pause.collections.size());
  std::ranges::transform(pause.collections, collections.begin(), as_json);
  std::vector<std::string> frames(pause.requester.size());
  std::ranges::transform(pause.requester, frames.begin(), json_string);
  out.write(is_first ? "{\"pauses\":[\n" : ",\n");
  out.print(R"({{"time":{}.{:06},"pause_ns":{},"collections":[{}],"continues":{},"stack":[{}]}})",
            unix_ns / 1'000'000'000, unix_ns / 1000 % 1'000'000, pause.duration_ns,
            fmt::join(collections, ","), pause.continues ? as_json(*pause.continues) : "null",
            fmt::join(frames, ","));
}

void print_gc_summary_as_text(const PauseStatistics& pauses, const ProfileInfo& info, Sink& out) {
  const auto& collections = pauses.collections_by_generation();
  out.print("\n{} collections in {}: {} of generation 0, {} of generation 1, {} of generation 2\n",
            count_text(pauses.collection_count()), duration_text(info.duration_ns),
            count_text(collections[0]), count_text(collections[1]), count_text(collections[2]));
  out.print("{} pauses, {} in all, {} of the time\n", count_text(pauses.count()),
            duration_text(pauses.total_ns()),
            format_share(static_cast<double>(pauses.total_ns()), static_cast<double>(info.duration_ns)));
  out.print("p50 {}, p99 {}, max {}\n", duration_text(pauses.percentile_ns(50)),
            duration_text(pauses.percentile_ns(99)), duration_text(pauses.max_ns()));
  out.print("Samples: {}\n\n{:>21}  {:>7}\n", describe_shortfalls(info.quality), "PAUSE", "COUNT");
  const auto histogram = pauses.histogram();
  const uint64_t tallest = std::ranges::max(histogram, {}, &PauseStatistics::Bucket::count).count;
  for (const auto& [from_ns, to_ns, count] : histogram) {
    const std::string bar((count * histogram_bar_width + tallest - 1) / tallest, '#');
    out.print("{:>8} .. {:>9}  {:>7}{}{}\n", duration_text(from_ns), duration_text(to_ns), count_text(count),
              bar.empty() ? "" : "  ", bar);
  }
}

void print_gc_summary_as_json(const PauseStatistics& pauses, const ProfileInfo& info, Sink& out) {
  std::vector<std::string> buckets;
  for (const auto& [from_ns, to_ns, count] : pauses.histogram()) {
    buckets.push_back(fmt::format(R"({{"from_ns":{},"to_ns":{},"count":{}}})", from_ns, to_ns, count));
  }
  out.write("\n],\n");
  out.print(
      R"("summary":{{"pid":{},"runtime":{},"duration_ns":{},"collections":{},"collections_by_generation":[{}],)"
      R"("pauses":{},"total_pause_ns":{},"share":{},"p50_ns":{},"p99_ns":{},"max_ns":{},"histogram":[{}],"lost_samples":{}}}}})",
      info.pid, json_string(info.runtime), info.duration_ns, pauses.collection_count(),
      fmt::join(pauses.collections_by_generation(), ","), pauses.count(), pauses.total_ns(),
      static_cast<double>(pauses.total_ns()) / static_cast<double>(std::max<uint64_t>(info.duration_ns, 1)),
      pauses.percentile_ns(50), pauses.percentile_ns(99), pauses.max_ns(), fmt::join(buckets, ","),
      info.quality.lost_samples);
  out.write("\n");
}

ExitStatus record_pauses(const GcOptions& options, const std::vector<std::string>& program) {
  OutputFile out(options.output.path);
  const bool is_json = options.output.is_json();
  Recording recording(options.recording, program);
  Session session(recording.target(), ProfileKind::Events, {.programs = {"on_probe"}, .max_probes = 64});
  const uint64_t unix_offset_ns = unix_offset_of_samples_ns();
  bool is_first = true;
  GcRecorder recorder(session, options.recording.view(StackView::Cause), [&](const GcPause& pause) {
    (is_json ? print_pause_as_json : print_pause_as_text)(pause, pause.start_ns + unix_offset_ns,
                                                          std::exchange(is_first, false), out);
    out.flush();
  });
  const auto finish = [&](const Profile& profile) {
    (is_json ? print_gc_summary_as_json : print_gc_summary_as_text)(recorder.statistics(), profile.info, out);
    out.commit();
  };
  return recording.run(session, recorder, finish, !out.is_stream());
}

Action define_gc(Options& options) {
  auto chosen = std::make_shared<GcOptions>();
  add_target_options(options, chosen->recording);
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
