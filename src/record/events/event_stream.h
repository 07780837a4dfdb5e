#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "profile/traced_event.h"
#include "record/recorder.h"
#include "stacks/stack_namer.h"

namespace clrprobe {

struct EventStreamOptions {
  std::vector<std::string> patterns;
  bool enable_events = false;
  std::optional<StackView> stacks;
  std::function<void(const TracedEvent&)> on_event;
  std::function<void()> after_batch;
};

// Passes on each of the runtime's events that the patterns match, with its payload.
Kind event_stream_kind(const EventStreamOptions& options);

}  // namespace clrprobe
