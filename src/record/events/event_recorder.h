#pragma once

#include <optional>

#include "record/events/site_probes.h"
#include "runtime/events/diagnostics_session.h"
#include "runtime/events/event_index.h"

namespace clrprobe {

// Passes on each occurrence of the planned events, and keeps open the session that they need.
class EventRecorder : public Recorder {
 public:
  using Handler = std::function<void(const EventPlan::Probe&, const Sample&)>;

  EventRecorder(Channel& channel, EventPlan plan, bool wants_stacks, const Handler& on_event);

  void start() override;
  void stop() override;
  bool has_result(const Samples& /*samples*/) const override { return event_count_ > 0; }
  Error why_empty() const override;

 protected:
  // For probes that are not events.
  SiteProbes& probes() { return probes_; }
  Channel& channel() const { return channel_; }

 private:
  Channel& channel_;
  EventPlan plan_;

  SiteProbes probes_;
  std::optional<DiagnosticsSession> open_gates_;
  uint64_t event_count_ = 0;
};

}  // namespace clrprobe
