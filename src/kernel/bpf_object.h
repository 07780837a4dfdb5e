#pragma once

#include <memory>
#include <string>
#include <vector>

#include "base/bytes.h"
#include "bpf/shared.h"
#include "kernel/background_closer.h"
#include "kernel/ring.h"

struct clrprobe_bpf;

namespace clrprobe {

struct BpfOptions {
  std::vector<std::string> programs;  // By their names under bpf/.
  size_t ring_bytes = 8 << 20;        // A power of two.
  uint32_t max_targets = 1;
  uint32_t max_plans = 16;
  uint32_t max_waiting_threads = 1;
  bool has_chains = false;
};

// The loaded BPF programs and their maps.
class BpfObject {
 public:
  explicit BpfObject(const BpfOptions& options);
  ~BpfObject();
  BpfObject(const BpfObject&) = delete;
  BpfObject& operator=(const BpfObject&) = delete;

  // For the globals and maps of one kind of recording. Include "kernel/skeleton.h" to use it.
  clrprobe_bpf& skeleton() const { return *skeleton_; }
  int program(const std::string& name) const;
  void set_plan(uint64_t probe, const ProbePlan& plan);
  void remove_plan(uint64_t probe);
  // What its maps and programs take now.
  uint64_t kernel_bytes() const;

  // That of a free slot. Throws if there is none.
  uint32_t new_target_id();
  volatile TargetState& target_state(uint32_t id) const { return targets_.get()[id % MAX_TARGETS]; }
  // For links, so that no target's end keeps the others waiting.
  BackgroundCloser& closer() { return closer_; }
  std::span<RuleSet> rules() const { return {rules_.get(), RULE_SETS}; }
  // Only with BpfOptions::has_chains.
  std::span<AsyncSet> async_sets() const { return {async_sets_.get(), ASYNC_SETS}; }
  // A part of the map `survivors` that is the caller's for as long as it holds the pointer, and its place
  // there.
  // Throws if none is free.
  std::pair<std::shared_ptr<Survivor>, uint32_t> new_survivor_table();
  std::span<Witness> witnesses() const { return {witnesses_.get(), WITNESS_SLOTS}; }
  // From now on an urgent record makes the descriptor readable.
  void expect_wake_up() const;
  // That of the samples.
  Ring& ring() { return *ring_; }

 private:
  std::unique_ptr<clrprobe_bpf, void (*)(clrprobe_bpf*)> skeleton_;
  BackgroundCloser closer_;
  std::shared_ptr<TargetState> targets_;
  uint32_t max_targets_;
  uint32_t targets_so_far_ = 0;
  std::shared_ptr<RuleSet> rules_;
  std::shared_ptr<AsyncSet> async_sets_;
  std::shared_ptr<Witness> witnesses_;
  std::shared_ptr<Survivor> survivors_;
  std::vector<std::weak_ptr<Survivor>> survivor_tables_;
  std::unique_ptr<Ring> ring_;
};

}  // namespace clrprobe
