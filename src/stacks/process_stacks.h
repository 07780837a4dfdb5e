#pragma once

#include "stacks/code_cache.h"
#include "stacks/stack_namer.h"
#include "stacks/stack_walker.h"
#include "stacks/type_cache.h"

namespace clrprobe {

// The stacks, names and threads of one process. All its recorders share them, and they outlive intervals.
class ProcessStacks {
 public:
  ProcessStacks(const Target& target, uint32_t target_id, WalkTables& walk_tables);

  // Finishes the sample's walk if BPF could not. Its frames then last until the next call.
  void finish_walk(const SampleRecord& record, Sample& sample);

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
  StackTable table_;
  ReuseWatch reuse_;
  StackWalker walker_;
  CodeCache code_;
  StackNamer namer_;
  TypeCache types_;
  std::vector<uint64_t> frames_;
  uint32_t witness_round_;
};

}  // namespace clrprobe
