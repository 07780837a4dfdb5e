#pragma once

#include "record/events/site_probes.h"
#include "record/events/throttled_recorder.h"
#include "runtime/events/throw_site.h"

namespace clrprobe {

// Throws the cause and the cure if the runtime's code is not recognised.
ThrowCounter require_throw_counter(const Runtime& runtime);

// Counts throws and rethrows by stack and type.
class ExceptionRecorder : public ThrottledRecorder {
 public:
  ExceptionRecorder(Channel& channel, StackView view, bool wants_messages, std::optional<double> budget);

  void complete_interval() override;
  std::optional<OwnCount> own_count() override;
  Error why_empty() const override;

 private:
  void put_probes_in() override { probes_.attach(); }
  void take_probes_out(uint64_t /*end_ns*/) override { probes_.detach(); }
  double hit_cost_ns(const TrapCost& trap) const override { return probes_.hit_cost_ns(trap); }
  std::optional<uint32_t> events_so_far() const override;
  void on_throw(const Sample& sample);

  Channel& channel_;
  StackView view_;
  bool wants_messages_;
  ThrowCounter counter_;
  std::map<StackId, LabelsId> first_messages_;
  SiteProbes probes_;
  std::optional<uint64_t> own_counter_;
};

Kind exceptions_kind(StackView view, bool wants_messages = false, std::optional<double> budget = {});

}  // namespace clrprobe
