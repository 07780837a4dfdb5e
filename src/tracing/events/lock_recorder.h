#pragma once

#include <optional>
#include <unordered_map>

#include "runtime/events/wait_sites.h"
#include "tracing/events/site_probes.h"

namespace clrprobe {

struct LockSites {
  WaitSites monitor;
  std::optional<WaitSites> wait_handle;  // From .NET 9, for System.Threading.Lock.
};

// Throws the cause and the cure if the runtime's code is not recognised.
LockSites require_lock_sites(const Runtime& runtime);

// Weighs stacks by the time that they slept waiting for a contended lock.
class LockRecorder : public Recorder {
 public:
  LockRecorder(Session& session, StackView view);

  void start() override;
  void stop() override;
  uint64_t on_wake_up(uint64_t now_ns) override;
  void complete_profile() override;
  Error why_empty() const override;

 private:
  struct Wait {
    Sample sample;  // Its views are set by as_sample().
    std::string thread_name;
    std::vector<uint64_t> frames;
    uint64_t stack_pointer = 0;
    uint64_t return_address = 0;
    uint64_t charged_until_ns = 0;
    uint64_t confirmed_until_ns = 0;
    bool is_counted = false;

    Sample as_sample() const;
  };

  void watch(const WaitSites& sites, bool is_always_a_lock);
  bool waits_for_managed_lock(const Sample& sample);
  void begin_wait(const Sample& sample);
  void end_wait(const Sample& sample);
  void confirm_waits(uint64_t now_ns);
  void charge_confirmed_time(Wait& wait);
  void charge(const Sample& sample, uint64_t duration_ns, bool counts);

  Session& session_;
  StackView view_;
  SiteProbes probes_;
  std::unordered_map<uint32_t, Wait> waits_;  // By thread.
  uint64_t start_ns_ = 0;
  uint64_t stop_ns_ = never;
  uint64_t next_confirmation_ns_ = 0;
};

}  // namespace clrprobe
