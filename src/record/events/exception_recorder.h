#pragma once

#include "record/events/site_probes.h"
#include "runtime/events/throw_site.h"

namespace clrprobe {

// Throws the cause and the cure if the runtime's code is not recognised.
ThrowCounter require_throw_counter(const Runtime& runtime);

// Counts throws and rethrows by stack and type.
class ExceptionRecorder : public Recorder {
 public:
  ExceptionRecorder(Channel& channel, StackView view);

  void start() override { probes_.attach(); }
  void stop() override { probes_.detach(); }
  std::optional<OwnCount> own_count() override;
  Error why_empty() const override;

 private:
  Channel& channel_;
  SiteProbes probes_;
  std::optional<uint64_t> own_counter_;
};

Kind exceptions_kind(StackView view);

}  // namespace clrprobe
