#pragma once

#include <optional>
#include <vector>

#include "kernel/trap_cost.h"
#include "record/alloc/stream.h"
#include "record/session.h"

namespace clrprobe {

struct AllocOptions {
  RouteChoice route = RouteChoice::Both;
  // The share of one core's time that the target may lose; nothing to take every hit.
  std::optional<double> budget = 0.02;
  std::optional<double> duration_seconds;
  StackView view = StackView::Cause;
};

// Bytes and objects by stack and type. It owns its session, since the route decides which programs to load.
class AllocRecorder : public Recorder {
 public:
  AllocRecorder(Target& target, const AllocOptions& options);

  Session& session() { return session_; }

  void start() override;
  void stop() override;
  uint64_t on_wake_up(uint64_t now_ns) override;
  void complete_profile() override;
  bool has_result(const Profile& profile) const override;
  std::optional<OwnCount> own_count() override;
  Error why_empty() const override;

 private:
  void share_budget(double budget, std::optional<double> duration_seconds);

  AllocRoutes routes_;
  Session session_;
  AllocationTotals totals_;
  std::optional<TrapCost> trap_cost_;
  std::optional<AllocStream> refills_;
  std::optional<AllocStream> ticks_;
  std::vector<AllocStream*> streams_;
  bool has_sampled_ = false;
};

// For doctor: the route that would be used.
std::string check_alloc(const Runtime& runtime);

}  // namespace clrprobe
