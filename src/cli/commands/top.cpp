#include <fmt/core.h>

#include <map>

#include "base/clock.h"
#include "cli/command.h"
#include "cli/options/alloc_options.h"
#include "cli/options/output_options.h"
#include "cli/recording/recording.h"
#include "cli/terminal.h"

namespace clrprobe {
namespace {

struct TopArguments {
  RecordingOptions recording;
  AllocFlags flags;
  FilterOptions filter;
};

// False if one of the keys is for quitting.
bool press_keys(const std::vector<std::string>& keys, LiveTable& table) {
  static const std::map<std::string_view, LiveKey> bindings = {
      {"\x1b[A", LiveKey::Up},       {"\x1bOA", LiveKey::Up},        {"k", LiveKey::Up},
      {"\x1b[B", LiveKey::Down},     {"\x1bOB", LiveKey::Down},      {"j", LiveKey::Down},
      {"\x1b[C", LiveKey::Open},     {"\x1bOC", LiveKey::Open},      {"\n", LiveKey::Open},
      {"\x1b[D", LiveKey::Back},     {"\x1bOD", LiveKey::Back},      {"\x1b", LiveKey::Back},
      {"\x1b[5~", LiveKey::PageUp},  {"\x1b[6~", LiveKey::PageDown}, {"g", LiveKey::Group},
      {"p", LiveKey::Pause},         {" ", LiveKey::Pause},          {"b", LiveKey::SortByRate},
      {"o", LiveKey::SortByObjects}, {"t", LiveKey::SortByTotal},    {"n", LiveKey::SortByName},
  };
  for (const std::string& key : keys) {
    if (key == "q" || key == "Q") return false;
    if (const auto binding = bindings.find(key); binding != bindings.end()) table.press(binding->second);
  }
  return true;
}

void show_live_table(Recording& recording, const Filter& filter) {
  Terminal terminal;
  LiveTable table;
  for (uint64_t refresh_ns = monotonic_ns() + ns_per_second;;) {
    terminal.draw(table);
    if (!recording.advance(refresh_ns, terminal.descriptors()) || !press_keys(terminal.read_keys(), table))
      return;
    const uint64_t now_ns = monotonic_ns();
    if (now_ns < refresh_ns) continue;
    if (auto interval = recording.take_interval())
      table.add(filter.changes_nothing() ? std::move(interval->profile) : filter.apply(interval->profile));
    refresh_ns = now_ns + ns_per_second;
  }
}

ExitStatus run_top(const TopArguments& arguments) {
  const AllocOptions chosen = alloc_options(arguments.flags, arguments.recording);
  const Filter filter(arguments.filter);
  Terminal::require();
  Recording recording(arguments.recording, {}, alloc_kind(chosen));
  show_live_table(recording, filter);
  recording.stop();
  recording.take_interval();
  return recording.conclude();
}

Action define_top(Options& options) {
  const auto arguments = std::make_shared<TopArguments>();
  options.process_ids(arguments->recording.pids, true, "The process to watch; may repeat");
  add_children_option(options, arguments->recording);
  options.require("--pid");
  options.number("-d,--duration", "SECONDS", arguments->recording.duration_seconds, 0.001, 1e9,
                 "Stop after this long (default: at q, Ctrl-C or the target's exit)");
  add_filter_options(options, arguments->filter);
  add_alloc_options(options, arguments->flags);
  add_naming_options(options, arguments->recording);
  return [arguments](const std::vector<std::string>&) { return run_top(*arguments); };
}

}  // namespace

Command top_command() {
  return {.name = "top",
          .summary = "A live table of allocation rate by method and type",
          .examples = {"sudo clrprobe top -p 1234", "sudo clrprobe top -p 1234 --fold-framework"},
          .define = define_top,
          .check = check_alloc};
}

}  // namespace clrprobe
