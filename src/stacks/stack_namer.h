#pragma once

#include <unordered_map>
#include <vector>

#include "kernel/probe.h"
#include "stacks/code_cache.h"
#include "stacks/logical/logical_stacks.h"

namespace clrprobe {

// Which frames a recording shows.
enum class StackView : uint8_t {
  Everything,
  // Without the runtime's native frames and the native frames that start a managed thread.
  Program,
  // As Program, and ending at the managed method that allocated, threw or waited.
  Cause,
  // As Program, but the runtime's native frames stay, since time is spent in them. Those without a name
  // become one frame per library.
  Time,
};

// Turns a sample's addresses into a stack of the table.
class StackNamer {
 public:
  StackNamer(CodeCache& code, StackTable& table) : code_(code), table_(table) {}

  // Counts as one sample in `quality`. With `logical` it has the frames of both views.
  StackId stack_of(const Sample& sample, StackView view, Quality& quality, LogicalStacks* logical);
  // For a new table.
  void clear() { known_.clear(); }

 private:
  struct NamedStack {
    StackId stack = empty_stack;
    uint16_t generated_frames = 0;
    uint16_t unnamed_frames = 0;
    bool is_cut = false;
    bool is_final = true;

    // The addresses whose code may change, and the frames that they had.
    std::vector<std::pair<uint64_t, FrameId>> transient;
  };

  NamedStack name(const Sample& sample, StackView view, LogicalStacks* logical);
  bool still_holds(const NamedStack& named, uint64_t time_ns);
  void merge_unnamed_runtime_frames(std::vector<CachedCode>& frames);

  CodeCache& code_;
  StackTable& table_;
  std::unordered_map<uint64_t, NamedStack> known_;  // By a hash of the addresses.
};

}  // namespace clrprobe
