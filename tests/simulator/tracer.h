#pragma once

#include <deque>
#include <map>

#include "bpf/alloc_sampler.h"
#include "sampling/estimator.h"
#include "sampling/pace.h"
#include "simulator/program.h"

namespace clrprobe {

struct TracerSettings {
  PaceTerms terms{.tick_ns = 1000, .refill_ns = 1000};
  double wake_up_ns = 200e3;  // On average.
  // The reader is stopped for this part of each period.
  double stalled_part = 0;
  double stall_period_ns = 1e9;
};

// The real sampler, pace and estimator, around a made-up ring buffer and a reader that may be late.
class SimulatedTracer {
 public:
  struct Thread {
    uint32_t tid = 0;
    ThreadTotals totals{};
    // Of the present context, newest last.
    std::vector<SimulatedProgram::Step> objects;
    std::array<ByteClock, 2> clocks{};
    bool has_clocks = false;
  };

  struct Tick {
    uint64_t amount = 0;
    uint64_t room = 0;
    bool ticked_last = false;
  };

  SimulatedTracer(const TracerSettings& settings, uint32_t seed, Profile& profile);

  void start_thread(const Thread& thread) { estimator_.start_thread(thread.tid, thread.totals); }
  void advance_to(double now_ns);
  void refill(Thread& thread, const SimulatedProgram::Step& step);
  void tick(Thread& thread, const SimulatedProgram::Step& step, const Tick& tick);
  void end_thread(Thread& thread);
  void finish(const std::vector<const Thread*>& threads);

  double lost_ns() const { return lost_ns_; }

 private:
  struct Record {
    AllocSample sample;
    std::vector<RunObjects> run;
    std::optional<ThreadTotals> end;
  };

  void hit(Thread& thread, const SimulatedProgram::Step& step, const Tick* tick);
  std::vector<RunObjects> run_of(const Thread& thread, uint64_t bytes);
  bool send(Record record, uint64_t bytes);
  void wake_soon();
  void read();
  FrameId type_frame(uint32_t type);
  ThreadId thread_id(uint32_t tid) { return profile_.intern(clrprobe::Thread{tid}); }

  TracerSettings settings_;
  Profile& profile_;
  Random random_;
  AllocControl control_{};
  Pace pace_;
  AllocEstimator estimator_;
  PaceOrders orders_;
  std::deque<Record> ring_;
  uint64_t ring_bytes_ = 0;
  std::map<uint32_t, StackId> stacks_;  // By method.
  std::map<uint32_t, FrameId> types_;
  std::vector<bool> is_learnt_;  // By method.
  std::vector<uint32_t> to_learn_;
  double now_ns_ = 0;
  double wake_ns_ = 0;
  double refills_gone_ns_ = 0;
  double samples_ = 0;
  double lost_ns_ = 0;
};

}  // namespace clrprobe
