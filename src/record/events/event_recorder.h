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

  // `is_held`: the target is a program that clrprobe started and has stopped until the probes are in.
  EventRecorder(Session& session, EventPlan plan, bool wants_stacks, bool is_held, const Handler& on_event);

  // For probes that are not events.
  SiteProbes& probes() { return probes_; }

  void start() override;
  void stop() override;
  bool has_result(const Profile& /*profile*/) const override { return event_count_ > 0; }
  Error why_empty() const override;

 private:
  Session& session_;
  EventPlan plan_;
  bool is_held_;
  SiteProbes probes_;
  std::optional<DiagnosticsSession> open_gates_;
  uint64_t event_count_ = 0;
};

// What a session needs for this plan.
BpfOptions bpf_options_for(const EventPlan& plan, bool has_large_ring);

}  // namespace clrprobe
