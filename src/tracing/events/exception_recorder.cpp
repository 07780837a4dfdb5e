#include "tracing/events/exception_recorder.h"

#include <fmt/core.h>

#include "runtime/events/throw_site.h"

namespace clrprobe {

EventSite require_throw_site(const Runtime& runtime) {
  auto site = find_throw_site(runtime, EventCatalogue(runtime.code()));
  if (site) return std::move(*site);
  throw Error(
      fmt::format("cannot find where this build of .NET {} reports a throw", runtime.version().text()),
      fmt::format("try `clrprobe trace -p {} --enable-events --stacks ExceptionThrown`",
                  runtime.process().pid()));
}

ExceptionRecorder::ExceptionRecorder(Session& session, StackView view) : session_(session), probes_(session) {
  EventSite site = require_throw_site(session.target().runtime());
  site.fields.resize(1);
  session.profile().info.route = "every throw";
  probes_.add(site, true, [this, view](const Sample& sample) {
    Profile& profile = session_.profile();
    const FrameId type = session_.types().at(sample.values[0], sample.time_ns).frame;
    profile.add({profile.push(session_.stack_of(sample, view), type), session_.thread_of(sample)}, {1, 1});
  });
}

Error ExceptionRecorder::why_empty() const {
  return Error(
      fmt::format("process {} threw no exception while it was recorded", session_.target().process().pid()),
      "record for longer, or while it is under load", ExitStatus::NothingRecorded);
}

}  // namespace clrprobe
