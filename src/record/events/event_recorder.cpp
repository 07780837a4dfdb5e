#include "record/events/event_recorder.h"

#include <fmt/core.h>

#include <csignal>

namespace clrprobe {

BpfOptions bpf_options_for(const EventPlan& plan, bool has_large_ring) {
  BpfOptions options{.programs = {"on_probe"}, .max_probes = static_cast<uint32_t>(plan.probes.size() + 1)};
  if (has_large_ring) options.ring_bytes = ring_bytes_for_stacks;
  return options;
}

EventRecorder::EventRecorder(Session& session, EventPlan plan, bool wants_stacks, bool is_held,
                             const Handler& on_event)
    : session_(session), plan_(std::move(plan)), is_held_(is_held), probes_(session) {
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
  const Runtime& runtime = session_.target().runtime();
  if (is_held_) kill(runtime.process().pid(), SIGCONT);
  open_gates_.emplace(runtime.process(), runtime.version().major, plan_.session);
}

void EventRecorder::stop() {
  probes_.detach();
  open_gates_.reset();
}

Error EventRecorder::why_empty() const {
  return Error(fmt::format("the probes were in place, but process {} reached none of them",
                           session_.target().process().pid()),
               "record for longer, or while it is under load", ExitStatus::NothingRecorded);
}

}  // namespace clrprobe
