#pragma once

#include <optional>
#include <vector>

#include "kernel/trap_cost.h"
#include "record/alloc/stream.h"
#include "record/channel.h"

namespace clrprobe {

struct AllocOptions {
  RouteChoice route = RouteChoice::Both;
  // The share of one core's time that the target may lose; nothing to take every hit.
  std::optional<double> budget = 0.02;
  std::optional<double> duration_seconds;
  StackView view = StackView::Cause;
};

// Bytes and objects by stack and type.
class AllocRecorder : public Recorder {
 public:
  AllocRecorder(Channel& channel, const AllocOptions& options);

  void start() override;
  void stop() override;
  uint64_t on_wake_up(uint64_t now_ns) override;
  void complete_interval() override;

  bool has_result(const Samples& samples) const override;
  std::optional<OwnCount> own_count() override;
  Error why_empty() const override;

 private:
  void share_budget(double budget, std::optional<double> duration_seconds);

  Channel& channel_;
  AllocRoutes routes_;
  AllocationTotals totals_;

  std::optional<AllocStream> refills_;
  std::optional<AllocStream> ticks_;
  std::vector<AllocStream*> streams_;
  bool has_sampled_ = false;
};

Kind alloc_kind(const AllocOptions& options);

// For doctor: the route that would be used.
std::string check_alloc(const Runtime& runtime);

}  // namespace clrprobe
