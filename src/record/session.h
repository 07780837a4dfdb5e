#pragma once

#include <vector>

#include <list>
#include "kernel/bpf_object.h"
#include "kernel/task_iterator.h"
#include "kernel/uprobes.h"
#include "profile/profile.h"
#include "record/recorder.h"
#include "record/thread_ids.h"
#include "stacks/stack_namer.h"
#include "stacks/type_cache.h"
#include "symbols/target.h"

namespace clrprobe {

enum class PauseReason { Deadline, Descriptor, TargetGone, RecorderDone };

// One recording of one target: loads BPF, carries samples to their probes' handlers, and holds the profile.
class Session {
 public:
  Session(Target& target, ProfileKind kind, const BpfOptions& options);

  Target& target() const { return target_; }
  BpfObject& bpf() { return bpf_; }

  // The id is what a BPF program passes to begin_sample(); a uprobe's is its attach cookie.
  ProbeId define(Probe probe);
  void redefine(ProbeId id, Probe probe);
  // Not attached yet. The session keeps them, and sees that they stay in place.
  Uprobes& uprobes(const ElfModule& module, std::span<const ProbeSite> sites,
                   const std::string& program = "on_probe");

  // For the probes' handlers. Each call of stack_of counts as one sample in the profile's quality.
  Profile& profile() { return profile_; }
  StackId stack_of(const Sample& sample, StackView view) { return stacks_.stack_of(sample, view); }
  ThreadId thread_of(const Sample& sample);
  uint32_t outer_thread_id(const Sample& sample) { return thread_ids_.outer_id(sample.inner_tid); }
  TypeCache& types() { return types_; }
  CodeCache& code() { return code_; }
  // The live threads, as BPF sees them.
  std::vector<ThreadState> threads() const;
  // A caveat for this profile and all later ones.
  void note(const std::string& text);

  void start(Recorder& recorder);
  // Delivers samples until the deadline, until one of the descriptors is readable, or until the end.
  PauseReason run_until(uint64_t deadline_ns, std::span<const int> descriptors = {});
  // Returns whether none is left.
  bool deliver_waiting_samples();
  void stop();
  // What was recorded since the start or the last call. Recording goes on into an empty profile.
  Profile take_profile();
  // Whether any profile taken so far has held something.
  bool has_had_result() const { return has_had_result_; }
  uint64_t lost_samples() const { return bpf_.ring_state().lost_samples; }
  // After stop(): the recorder's reason, or a failure if the target's own count belies it.
  Error why_empty() const;

 private:
  bool drain(uint64_t time_limit_ns);
  void deliver(Bytes record);
  void prove_that_bpf_sees_target() const;
  void watch_target();
  void update_own_count();

  Target& target_;
  BpfObject bpf_;
  TaskIterator thread_lister_;
  Profile profile_;
  ReuseWatch reuse_;
  StackWalker walker_;
  CodeCache code_;
  StackNamer stacks_;
  TypeCache types_;
  ThreadIds thread_ids_;
  std::vector<Probe> probes_;
  std::list<Uprobes> uprobes_;
  std::vector<uint64_t> frames_;
  FileDescriptor wake_ups_;
  Recorder* recorder_ = nullptr;
  uint64_t profile_start_ns_ = 0;
  uint64_t stop_ns_ = 0;
  uint64_t next_watch_ns_ = 0;
  uint64_t first_own_count_ = 0;
  OwnCount own_count_;
  bool has_had_result_ = false;
  uint64_t reported_losses_ = 0;
  ThreadId last_thread_ = 0;
  uint32_t witness_round_ = 0;
};

}  // namespace clrprobe
