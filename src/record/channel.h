#pragma once

#include <deque>
#include <list>
#include "base/clock.h"
#include "kernel/target_slot.h"
#include "kernel/uprobes.h"
#include "record/engine/machinery.h"
#include "record/recorder.h"
#include "stacks/process_stacks.h"
#include "symbols/target.h"

namespace clrprobe {

// All that one recorder has of its process: probes to define, names to use, and the current interval to fill.
class Channel {
 public:
  struct Parts {
    Machinery& machinery;
    Target& target;
    const TargetSlot& slot;
    ProcessStacks& stacks;
  };

  Channel(const Parts& parts, const Kind& kind)
      : parts_(parts), id_(kind.channel), wants_logical_stacks_(kind.wants_logical_stacks) {}
  Channel(const Channel&) = delete;
  Channel& operator=(const Channel&) = delete;
  ~Channel();

  Machinery& machinery() const { return parts_.machinery; }
  BpfObject& bpf() const { return parts_.machinery.bpf; }
  Target& target() const { return parts_.target; }
  const TargetSlot& slot() const { return parts_.slot; }
  ChannelId id() const { return id_; }

  // Probes are numbered in the order in which they are defined.
  ProbeId define(Probe probe);
  void redefine(ProbeId id, Probe probe);
  // Not attached yet. The channel keeps them, and sees that they stay in place.
  Uprobes& uprobes(const ElfModule& module, std::span<const ProbeSite> sites,
                   const std::string& program = "on_probe");
  // The same, and defines a probe for each site.
  Uprobes& uprobes(const ElfModule& module, std::span<const FetchSite> sites, const std::string& program,
                   const std::function<void(const Sample&)>& on_sample);

  StackTable& table() const { return parts_.stacks.table(); }
  CodeCache& code() const { return parts_.stacks.code(); }
  TypeCache& types() const { return parts_.stacks.types(); }
  ThreadId thread_of(const Sample& sample) const { return parts_.stacks.thread_of(sample); }
  // Each call counts as one sample in the interval's quality.
  StackId stack_of(const Sample& sample, StackView view) {
    return parts_.stacks.namer().stack_of(sample, view, quality_, logical());
  }
  // Null unless the recording has logical stacks.
  LogicalStacks* logical() const { return wants_logical_stacks_ ? parts_.stacks.logical() : nullptr; }
  // Of a thread that sleeps. It is true only if the thread is seen to have slept on.
  Sample walk_sleeper(const ThreadState& thread) const;
  std::span<const WalkPosition> walked_positions() const { return parts_.stacks.walked_positions(); }
  // It counts as no sample.
  StackId physical_stack_of(const Sample& sample, StackView view) {
    Quality uncounted;
    return parts_.stacks.namer().stack_of(sample, view, uncounted, nullptr);
  }

  void add(const SampleKey& key, const Amount& amount) { samples_[key] += amount; }
  Samples& samples() { return samples_; }
  Quality& quality() { return quality_; }
  // Since the start.
  uint64_t lost_samples() const { return slot().state().lost_samples[id_]; }
  // From when the recording counts.
  uint64_t start_ns() const { return start_ns_; }

  void set_route(std::string route) { route_ = std::move(route); }
  void set_figure(const std::string& name, double value) { figures_[name] = value; }
  void set_cost(uint64_t nanoseconds) { cost_ns_ = nanoseconds; }
  void set_total_counted(bool is_counted) { is_total_counted_ = is_counted; }
  // For every interval's report.
  void add_caveat(std::string text) { caveats_.push_back(std::move(text)); }
  // For this interval's alone. The second says how often it happened.
  void note(const std::string& text) { times_noted(text); }
  void count_note(const std::string& text) { ++times_noted(text); }

 private:
  friend class RunningRecorder;

  void open(bool is_open);
  void deliver(const SampleRecord& header, Sample& sample);
  void restore_probes();
  // Gives the interval's route, quality and notes, and resets them.
  void describe_interval(ProfileInfo& info);
  uint64_t& times_noted(const std::string& text);

  Parts parts_;
  ChannelId id_;
  bool wants_logical_stacks_;
  std::deque<Probe> probes_;
  std::list<Uprobes> uprobes_;

  uint64_t start_ns_ = 0;
  Samples samples_;
  Quality quality_;

  uint64_t reported_losses_ = 0;
  std::string route_;
  decltype(ProfileInfo::figures) figures_;
  uint64_t cost_ns_ = 0;
  bool is_total_counted_ = false;
  std::vector<std::string> caveats_;
  std::vector<std::pair<std::string, uint64_t>> notes_;
};

}  // namespace clrprobe
