#pragma once

#include <string>
#include <vector>

#include "profile/traced_event.h"
#include "report/files/sink.h"

namespace clrprobe {

void write_event_text(const TracedEvent& traced, Sink& out);
void write_event_json(const TracedEvent& traced, Sink& out);

// One of the events that a runtime has.
struct ListedEvent {
  std::string provider;
  std::string name;
  std::string_view state;
  std::string_view description;
  std::vector<std::string_view> fields;
};

void write_event_list_text(const std::vector<ListedEvent>& events, Sink& out);
void write_event_list_json(const std::vector<ListedEvent>& events, Sink& out);

}  // namespace clrprobe
