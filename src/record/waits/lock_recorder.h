#pragma once

#include <optional>
#include <string>
#include "base/quota.h"
#include "record/events/site_probes.h"
#include "record/events/throttled_recorder.h"
#include "record/waits/wait_ledger.h"
#include "runtime/events/wait_sites.h"

namespace clrprobe {

struct LockSites {
  LockSleeps sleeps;
  EventSite throws;

  std::string description() const;
};

// Throws the cause and the cure if the runtime's code is not recognised.
LockSites require_lock_sites(const Runtime& runtime);

// Weighs stacks by the time that they slept waiting for a contended lock.
class LockRecorder : public ThrottledRecorder {
 public:
  LockRecorder(Channel& channel, StackView view, std::optional<double> budget);

  uint64_t on_wake_up(uint64_t now_ns) override;
  void prepare_interval() override;
  void complete_interval() override;
  void copy_ids(KeyCopier& copy) override;
  std::optional<OwnCount> own_count() override;
  Error why_empty() const override;

 private:
  void put_probes_in() override;
  void begin_window(uint64_t time_ns, bool is_first) override;
  void take_probes_out(uint64_t end_ns) override;
  void settle_window() override { ledger_.close_all(); }
  double hit_cost_ns(const TrapCost& trap) const override;

  void watch(const WaitSites& sites, uint32_t sleep);
  Probe begin_probe(uint32_t sleep) const;
  void find_lock_counter();
  std::optional<WaitCause> cause_of(const Sample& sample);
  std::optional<WaitCause> noted_cause_of(const Sample& sample);
  bool is_inside_monitor(const Sample& sample) const;
  bool is_inside_managed_lock(const Sample& sample);
  bool claim_contention(uint64_t contentions);
  StackId waiter_of(const Sample& sample);

  LockSites sites_;
  StackView view_;
  Channel& channel_;
  WaitLedger ledger_;
  SiteProbes begins_;
  SiteProbes ends_;
  std::vector<std::pair<ProbeId, uint32_t>> begin_probes_;  // With their sleeps.
  std::optional<Fetch> monitor_count_;                      // The address of a thread's own.
  std::optional<uint64_t> lock_counter_;                    // The address of Lock.s_contentionCount.
  bool has_been_out_ = false;
  bool wants_lock_counter_ = false;
  Quota lock_counter_searches_{8, 60 * ns_per_second};
  uint64_t claimed_contentions_ = 0;
  uint64_t next_confirmation_ns_ = 0;
};

Kind locks_kind(StackView view, std::optional<double> budget = {});

}  // namespace clrprobe
