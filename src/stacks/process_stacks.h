#pragma once

#include "stacks/code_cache.h"
#include "stacks/stack_namer.h"
#include "stacks/stack_walker.h"
#include "stacks/type_cache.h"

namespace clrprobe {

// The stacks, names and threads of one process. All its recorders share them, and they outlive intervals.
class ProcessStacks {
 public:
  ProcessStacks(const Target& target, const TargetSlot& slot, WalkTables& walk_tables);

  // Before the first sample. Afterwards there is either logical() or why_physical().
  void add_logical_stacks(std::span<AsyncSet> sets);
  LogicalStacks* logical() { return logical_ ? &*logical_ : nullptr; }
  const std::string& why_physical() const { return why_physical_; }

  // Finishes the sample's walk if BPF could not. Its frames and chain then last until the next call.
  void finish_walk(const SampleRecord& record, Sample& sample, bool wants_chain);
  std::span<const WalkPosition> walked_positions() const { return walker_.positions(); }

  StackTable& table() { return table_; }
  CodeCache& code() { return code_; }
  StackNamer& namer() { return namer_; }
  TypeCache& types() { return types_; }
  ThreadId thread_of(const Sample& sample);

  // Too large to be kept for another interval.
  bool is_over_bound() const;
  // Gives up the table, and begins an empty one.
  StackTable start_afresh();

 private:
  void confirm_anchor(Sample& sample);
  void read_chain_of_sleeper(const SampleRecord& record, Sample& sample);

  const Target& target_;
  uint32_t target_id_;
  StackTable table_;
  ReuseWatch reuse_;
  StackWalker walker_;
  CodeCache code_;
  StackNamer namer_;
  TypeCache types_;
  std::optional<LogicalStacks> logical_;
  std::string why_physical_;
  std::vector<uint64_t> frames_;
  Chain chain_{};
  uint32_t witness_round_;
};

}  // namespace clrprobe
