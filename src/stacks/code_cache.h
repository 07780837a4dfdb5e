#pragma once

#include <unordered_map>

#include "profile/profile.h"
#include "stacks/stack_walker.h"

namespace clrprobe {

// What is known of one frame address, with its Frame interned in the table.
struct CachedCode {
  FrameId frame = 0;
  FrameKind kind = FrameKind::Marker;
  bool generated = false;
  bool named = false;
  bool funclet = false;
  bool transient = false;
  bool is_helper = false;  // Managed code that does the runtime's job of allocating or throwing.
  uint64_t method = 0;
  bool can_be_freed = false;
  uint16_t depth = 0;  // In a stack: its place among the sample's frames.
};

// Remembers names by frame. One that only a perf map can name is looked up again for every batch of samples,
// and forgotten soon after its last use.
class CodeCache {
 public:
  CodeCache(Symbolizer& symbolizer, StackWalker& walker, StackTable& table)
      : symbolizer_(symbolizer), walker_(walker), table_(table) {}

  // The code that was at the address at that time.
  CachedCode at(uint64_t frame, uint64_t time_ns);
  void expire_idle(uint64_t now_ns);
  // For a new table.
  void clear();

 private:
  struct TransientCode {
    CachedCode code;
    uint64_t start = 0;
    uint64_t checked_ns = 0;
    uint64_t replaced_before_ns = 0;
  };

  CachedCode intern(const ResolvedCode& resolved);
  CachedCode replaced();
  CachedCode witnessed(uint64_t frame);
  CachedCode recheck(uint64_t frame, TransientCode& known, uint64_t time_ns);

  Symbolizer& symbolizer_;
  StackWalker& walker_;
  StackTable& table_;
  std::unordered_map<uint64_t, CachedCode> permanent_;
  std::unordered_map<uint64_t, TransientCode> transient_;
};

}  // namespace clrprobe
