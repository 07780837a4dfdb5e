#include "record/events/exception_recorder.h"

#include <fmt/core.h>

namespace clrprobe {

ThrowCounter require_throw_counter(const Runtime& runtime) {
  auto counter = find_throw_counter(runtime, EventCatalogue::of(runtime.code()));
  if (counter) return std::move(*counter);
  throw Error(
      fmt::format("cannot find where this build of .NET {} reports a throw", runtime.version().text()),
      fmt::format("try `clrprobe trace -p {} --enable-events --stacks ExceptionThrown`",
                  runtime.process().pid()));
}

ExceptionRecorder::ExceptionRecorder(Channel& channel, StackView view)
    : channel_(channel), probes_(channel), own_counter_(find_exception_count(channel.target().runtime())) {
  const ThrowCounter counter = require_throw_counter(channel.target().runtime());
  channel.set_route("every throw");
  probes_.add(counter.site, true, [this, view, counter](const Sample& sample) {
    if (!counter.is_throw(sample.values)) return;

    const FrameId type = channel_.types().at(sample.values[0], sample).frame;
    channel_.add({channel_.table().push(channel_.stack_of(sample, view), type), channel_.thread_of(sample)},
                 {1, 1});
  });
}

std::optional<OwnCount> ExceptionRecorder::own_count() {
  const auto count = channel_.target().process().read<uint32_t>(own_counter_.value_or(0));
  return count ? std::optional(OwnCount{*count, 0, "exceptions"}) : std::nullopt;
}

Error ExceptionRecorder::why_empty() const {
  return Error(
      fmt::format("process {} threw no exception while it was recorded", channel_.target().process().pid()),
      "record for longer, or while it is under load", ExitStatus::NothingRecorded);
}

Kind exceptions_kind(StackView view) {
  return {.channel = CHANNEL_EXCEPTIONS,
          .profile = ProfileKind::Exceptions,
          .programs = {"on_probe"},
          .ring_bytes = ring_bytes_for_stacks,
          .plans_per_target = 16,
          .make_recorder = recorder_maker<ExceptionRecorder>(view)};
}

}  // namespace clrprobe
