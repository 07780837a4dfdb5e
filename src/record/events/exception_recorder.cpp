#include "record/events/exception_recorder.h"

#include <fmt/core.h>

namespace clrprobe {

ThrowCounter require_throw_counter(const Runtime& runtime) {
  auto counter = find_throw_counter(runtime, EventCatalogue(runtime.code()));
  if (counter) return std::move(*counter);
  throw Error(
      fmt::format("cannot find where this build of .NET {} reports a throw", runtime.version().text()),
      fmt::format("try `clrprobe trace -p {} --enable-events --stacks ExceptionThrown`",
                  runtime.process().pid()));
}

ExceptionRecorder::ExceptionRecorder(Session& session, StackView view)
    : session_(session), probes_(session), own_counter_(find_exception_count(session.target().runtime())) {
  const ThrowCounter counter = require_throw_counter(session.target().runtime());
  session.profile().info.route = "every throw";
  probes_.add(counter.site, true, [this, view, counter](const Sample& sample) {
    if (!counter.is_throw(sample.values)) return;
    Profile& profile = session_.profile();
    const FrameId type = session_.types().at(sample.values[0], sample).frame;
    profile.add({profile.push(session_.stack_of(sample, view), type), session_.thread_of(sample)}, {1, 1});
  });
}

std::optional<OwnCount> ExceptionRecorder::own_count() {
  const auto count = session_.target().process().read<uint32_t>(own_counter_.value_or(0));
  return count ? std::optional(OwnCount{*count, 0, "exceptions"}) : std::nullopt;
}

Error ExceptionRecorder::why_empty() const {
  return Error(
      fmt::format("process {} threw no exception while it was recorded", session_.target().process().pid()),
      "record for longer, or while it is under load", ExitStatus::NothingRecorded);
}

}  // namespace clrprobe
