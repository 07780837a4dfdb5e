#pragma once

#include <list>
#include <memory>
#include "record/engine/jit_meter.h"
#include "record/engine/meters.h"
#include "record/engine/running_recorder.h"

namespace clrprobe {

// One process in the engine, with its recorders.
class Tracee {
 public:
  // The target must be ready. Attaches every kind that can be.
  Tracee(std::unique_ptr<Target> target, Machinery& machinery, std::span<const Kind> kinds);

  uint32_t id() const { return slot_.id(); }
  Target& target() const { return *target_; }
  const ProfileInfo& info() const { return info_; }
  std::list<RunningRecorder>& recorders() { return recorders_; }
  bool is_running() const;
  // It has exited or become another program.
  bool is_gone() const { return is_gone_; }
  void note_exit() {
    is_gone_ = true;
    due_ns_ = 0;
  }
  void wake_soon();
  // Until then it needs no look at all, which matters among many. 0 if it needs one now.
  uint64_t rests_until_ns(uint64_t now_ns) const;
  uint64_t stack_pages() const { return slot_.state().stack_pages; }
  // Of missing names, in this interval so far.
  const std::vector<std::string>& warnings();

  void deliver(const SampleRecord& header, Bytes record);
  // Returns when it next wants to be called.
  uint64_t tend(uint64_t now_ns, bool is_caught_up);
  // After each recorder's prepare_interval() or stop(), and the delivery of what was waiting.
  std::vector<Recorded> complete_interval();
  Meters read_meters();

 private:
  const Machinery& machinery_;
  std::unique_ptr<Target> target_;
  TargetSlot slot_;
  ProcessStacks stacks_;
  JitMeter jit_;
  std::optional<GaugeReader> gauges_;
  ProfileInfo info_;
  std::list<RunningRecorder> recorders_;
  std::vector<std::string> warnings_;
  Chain chain_{};  // Of the sample at hand, which holds only the hops that it has.
  uint64_t next_watch_ns_ = 0;
  uint64_t due_ns_ = 0;
  bool is_gone_ = false;
};

}  // namespace clrprobe
