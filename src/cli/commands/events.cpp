#include <fmt/format.h>

#include <algorithm>
#include <memory>

#include "cli/command.h"
#include "report/files/output_file.h"
#include "report/streams/event_writers.h"
#include "runtime/events/event_index.h"

namespace clrprobe {
namespace {

struct EventsOptions {
  std::optional<int64_t> pid;
  std::vector<std::string> patterns;
  std::string format = "text";
};

std::string_view describe_state(EventState state) {
  switch (state) {
    case EventState::Fires:
      return "fires now";
    case EventState::AheadOfGate:
      return "fires now (some fields only)";
    case EventState::Gated:
      return "needs --enable-events";
    case EventState::NeedsEventLog:
      return "needs COMPlus_EnableEventLog=1";
    case EventState::RundownOnly:
      return "never used by this build outside a rundown";
    case EventState::Unused:
      break;
  }
  return "never used by this build";
}

std::string_view state_keyword(const EventRoute& route) {
  if (route.can_be_traced_now()) return "fires";
  return route.state == EventState::Gated || route.state == EventState::NeedsEventLog ? "gated" : "unused";
}

std::vector<ListedEvent> listed_events(const std::vector<EventRoute>& routes) {
  std::vector<ListedEvent> events;
  for (const EventRoute& route : routes) {
    ListedEvent& listed = events.emplace_back(ListedEvent{route.event->provider, route.event->name,
                                                          state_keyword(route), describe_state(route.state)});
    if (route.state == EventState::Unused) continue;
    for (const EventField& field : event_fields(*route.event)) listed.fields.push_back(field.name);
  }
  return events;
}

std::string count_events(const std::vector<EventRoute>& routes) {
  const auto count = [&](std::string_view keyword) {
    return std::ranges::count(routes, keyword, state_keyword);
  };
  return fmt::format("{} events: {} fire now, {} are gated, {} are never used", routes.size(), count("fires"),
                     count("gated"), count("unused"));
}

ExitStatus list_events(const EventsOptions& options) {
  const Process process(static_cast<pid_t>(options.pid.value_or(0)));
  const auto runtime = Runtime::find(process);
  if (!runtime) Runtime::refuse(process);
  const EventIndex index(*runtime);
  const auto routes =
      index.routes_matching(options.patterns.empty() ? std::vector<std::string>{"*"} : options.patterns);
  OutputFile out("-");
  (options.format == "json" ? write_event_list_json : write_event_list_text)(listed_events(routes), out);
  out.commit();
  notify(fmt::format(".NET {}, {}", runtime->version().text(), count_events(routes)));
  return ExitStatus::Result;
}

Action define_events(Options& options) {
  auto chosen = std::make_shared<EventsOptions>();
  options.integer("-p,--pid", "PID", chosen->pid, 1, INT32_MAX, "The process");
  options.require("--pid");
  options.choice("--format", {"text", "json"}, chosen->format, "How to print the list");
  options.list("PATTERN", "", chosen->patterns, "Only events that match, with * and ?");
  return [chosen](const std::vector<std::string>&) { return list_events(*chosen); };
}

std::string check_events(const Runtime& runtime) {
  return count_events(EventIndex(runtime).routes_matching({"*"}));
}

}  // namespace

Command events_command() {
  return {.name = "events",
          .summary = "List the runtime's LTTng events, and whether each can fire now",
          .examples = {"sudo clrprobe events -p 1234", "sudo clrprobe events -p 1234 'GC*'"},
          .define = define_events,
          .check = check_events};
}

}  // namespace clrprobe
