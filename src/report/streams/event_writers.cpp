#include "report/streams/event_writers.h"

#include <algorithm>

#include "base/text.h"
#include "report/json/json.h"
#include "report/streams/stream_text.h"

namespace clrprobe {

void write_event_text(const TracedEvent& traced, Sink& out) {
  out.print("{} {:>7} {}", format_time_of_day(traced.unix_ns), traced.tid, traced.name);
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

void write_event_json(const TracedEvent& traced, Sink& out) {
  Json payload = Json::object();
  for (const FieldText& field : traced.payload)
    payload[std::string(field.name)] = field.is_literal ? Json::parse(field.text) : Json(field.text);
  Json line = {
      {"time", unix_seconds(traced.unix_ns)}, {"tid", traced.tid},    {"thread", traced.thread_name},
      {"provider", traced.provider},          {"event", traced.name}, {"payload", std::move(payload)}};
  if (traced.stack) line["stack"] = *traced.stack;
  out.print("{}\n", json_text(line));
}

void write_event_list_text(const std::vector<ListedEvent>& events, Sink& out) {
  size_t width = 0;
  for (const ListedEvent& event : events)
    width = std::max(width, event.provider.size() + 1 + event.name.size());
  for (const ListedEvent& event : events)
    out.print("{:<{}}  {}\n", printable(event.provider + ":" + event.name), width, event.description);
}

void write_event_list_json(const std::vector<ListedEvent>& events, Sink& out) {
  Json list = Json::array();
  for (const ListedEvent& event : events)
    list.push_back({{"provider", event.provider},
                    {"name", event.name},
                    {"state", event.state},
                    {"description", event.description},
                    {"fields", event.fields}});
  out.print("{}\n", json_text(list, 2));
}

}  // namespace clrprobe
