#pragma once

#include <optional>

#include "kernel/trap_cost.h"
#include "record/alloc/block_scheduler.h"
#include "record/alloc/routes.h"
#include "record/channel.h"

namespace clrprobe {

// The samples of one route, from its probes to its estimate.
class AllocStream {
 public:
  enum class Kind { Refills, Ticks };

  AllocStream(Channel& channel, const AllocRoutes& routes, Kind kind, StackView view);
  AllocStream(const AllocStream&) = delete;
  AllocStream& operator=(const AllocStream&) = delete;

  static std::string program(Kind kind) { return kind == Kind::Refills ? "on_refill" : "on_tick"; }

  // Without this, every hit is taken.
  void keep_within(BudgetTerms terms, AllocationTotals& totals, const TrapCost& trap);

  void start();
  uint64_t on_wake_up(uint64_t now_ns);
  void stop();
  // `worth` is that of a byte that the probe saw.
  Estimate complete(double worth);

 private:
  Uprobes& probes_at(const std::vector<AllocSite>& sites, const std::string& program, bool in_window);
  void on_sample(const Sample& sample, bool in_window);
  Heap heap_of(const Sample& sample) const;
  void take_census(const Sample& sample);

  Channel& channel_;
  const AllocRoutes& routes_;
  Kind kind_;
  StackView view_;
  volatile AllocControl& control_;
  AllocEstimator estimator_;
  Uprobes& probes_;
  std::optional<LargeObjectProbe> large_object_probe_;
  std::optional<BlockScheduler> scheduler_;
  AllocatedBytes reported_;
};

}  // namespace clrprobe
