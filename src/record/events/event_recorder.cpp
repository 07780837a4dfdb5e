#include "record/events/event_recorder.h"

#include <fmt/core.h>

namespace clrprobe {

EventRecorder::EventRecorder(Channel& channel, EventPlan plan, bool wants_stacks, const Handler& on_event)
    : channel_(channel), plan_(std::move(plan)), probes_(channel) {
  for (const EventPlan::Probe& probe : plan_.probes) {
    probes_.add(probe.site, wants_stacks, [this, &probe, on_event](const Sample& sample) {
      ++event_count_;
      on_event(probe, sample);
    });
  }
}

void EventRecorder::start() {
  probes_.attach();
  if (plan_.session.empty()) return;
  const Runtime& runtime = channel_.target().runtime();
  // A held program could not answer.
  channel_.target().release();
  open_gates_.emplace(runtime.process(), runtime.version().major, plan_.session);
}

void EventRecorder::stop() {
  probes_.detach();
  open_gates_.reset();
}

Error EventRecorder::why_empty() const {
  return Error(fmt::format("the probes were in place, but process {} reached none of them",
                           channel_.target().process().pid()),
               "record for longer, or while it is under load", ExitStatus::NothingRecorded);
}

}  // namespace clrprobe
