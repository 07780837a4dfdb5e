#pragma once

#include <optional>
#include <vector>

#include "tracing/alloc/alloc_route.h"
#include "tracing/alloc/block_scheduler.h"
#include "tracing/session.h"
#include "tracing/trap_cost.h"

namespace clrprobe {

struct AllocOptions {
  std::optional<RouteKind> route;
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
  Error why_empty() const override;

 private:
  Uprobes probes_at(std::span<const AllocSite> sites, const std::string& program, bool in_window);
  void on_sample(const Sample& sample, bool in_window);
  Heap heap_of(const Sample& sample) const;
  void take_census(const Sample& sample);

  AllocOptions options_;
  AllocRoute route_;
  Session session_;
  volatile AllocControl& control_;
  AllocEstimator estimator_;
  Uprobes probes_;
  std::optional<Uprobes> large_object_probe_;
  std::optional<TrapCost> trap_cost_;
  std::optional<BlockScheduler> scheduler_;
};

// For doctor: the route that would be used.
std::string check_alloc(const Runtime& runtime);

}  // namespace clrprobe
