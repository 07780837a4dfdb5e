#include "record/events/event_stream.h"

#include <utility>

#include "base/clock.h"
#include "record/events/event_recorder.h"
#include "runtime/events/event_index.h"

namespace clrprobe {
namespace {

EventPlan plan_stream(const Runtime& runtime, const EventStreamOptions& options) {
  const EventIndex index(runtime);
  return plan_events(index, index.routes_matching(options.patterns), {options.enable_events});
}

class EventStream : public EventRecorder {
 public:
  EventStream(Channel& channel, const EventStreamOptions& options)
      : EventRecorder(
            channel, plan_stream(channel.target().runtime(), options), options.stacks.has_value(),
            [this](const EventPlan::Probe& probe, const Sample& sample) { pass_on(probe, sample); }),
        options_(options) {}

  // In a storm, says that some are missing while it lasts.
  uint64_t on_wake_up(uint64_t /*now_ns*/) override {
    options_.after_batch();
    if (channel().lost_samples() > 0 && !std::exchange(has_warned_, true))
      notify("events are being lost: they come faster than they can be written");
    return never;
  }

 private:
  void pass_on(const EventPlan::Probe& probe, const Sample& sample) {
    TracedEvent traced{
        .unix_ns = sample.time_ns + unix_offset_ns_,
        .tid = sample.tid,
        .thread_name = sample.thread_name,
        .provider = probe.event->provider,
        .name = probe.event->name,
        .payload = decode_payload(channel(), probe.event->family(), probe.site.fields, sample)};
    if (options_.stacks)
      traced.stack = channel().table().names_from_leaf(channel().stack_of(sample, *options_.stacks));
    options_.on_event(traced);
  }

  EventStreamOptions options_;
  uint64_t unix_offset_ns_ = unix_minus_monotonic_ns();
  bool has_warned_ = false;
};

}  // namespace

Kind event_stream_kind(const EventStreamOptions& options) {
  Kind kind{.programs = {"on_probe"},
            .plans_per_target = 2048,
            .make_recorder = recorder_maker<EventStream>(options)};
  if (options.stacks) kind.ring_bytes = ring_bytes_for_bursts;
  return kind;
}

}  // namespace clrprobe
