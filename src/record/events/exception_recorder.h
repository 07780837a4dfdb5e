#pragma once

#include "record/events/site_probes.h"
#include "runtime/events/throw_site.h"

namespace clrprobe {

// Throws the cause and the cure if the runtime's code is not recognised.
ThrowCounter require_throw_counter(const Runtime& runtime);

// Counts throws and rethrows by stack and type.
class ExceptionRecorder : public Recorder {
 public:
  ExceptionRecorder(Channel& channel, StackView view, bool wants_messages);

  void start() override { probes_.attach(); }
  void stop() override { probes_.detach(); }
  void complete_interval() override;
  std::optional<OwnCount> own_count() override;
  Error why_empty() const override;

 private:
  void on_throw(const Sample& sample);

  Channel& channel_;
  StackView view_;
  bool wants_messages_;
  ThrowCounter counter_;
  std::map<StackId, LabelsId> first_messages_;
  uint64_t rethrows_ = 0;
  SiteProbes probes_;
  std::optional<uint64_t> own_counter_;
};

Kind exceptions_kind(StackView view, bool wants_messages = false);

}  // namespace clrprobe
