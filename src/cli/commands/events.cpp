#include <fmt/format.h>

#include <algorithm>
#include <memory>
#include <nlohmann/json.hpp>

#include "cli/command.h"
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
      return "fires now (probed ahead of its gate)";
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

std::string events_as_json(const std::vector<EventRoute>& routes) {
  nlohmann::ordered_json list = nlohmann::ordered_json::array();
  for (const EventRoute& route : routes) {
    std::vector<std::string_view> fields;
    for (const EventField& field : event_fields(*route.event)) fields.push_back(field.name);
    list.push_back({{"provider", route.event->provider},
                    {"name", route.event->name},
                    {"state", state_keyword(route)},
                    {"description", describe_state(route.state)},
                    {"fields", route.state == EventState::Unused ? decltype(fields)() : fields}});
  }
  return list.dump(2) + "\n";
}

std::string events_as_text(const std::vector<EventRoute>& routes) {
  size_t width = 0;
  for (const auto& [event, state] : routes)
    width = std::max(width, event->provider.size() + 1 + event->name.size());
  std::string text;
  for (const auto& [event, state] : routes) {
    text += fmt::format("{:<{}}  {}\n", event->provider + ":" + event->name, width, describe_state(state));
  }
  return text;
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
  fmt::print("{}", (options.format == "json" ? events_as_json : events_as_text)(routes));
  std::fflush(stdout);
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
