#pragma once

#include <unordered_map>

#include "process/stacks.h"
#include "profile/profile.h"
#include "symbols/target.h"

namespace clrprobe {

// Tells which of .NET's own threads wait for work. Their stacks hold nothing, but are full of words from
// earlier work, even from that of an ended thread that had the same memory.
class IdleThreads {
 public:
  explicit IdleThreads(const Target& target) : target_(target) {}

  // False if that cannot be told.
  bool contains(const ThreadStack& stack);

 private:
  struct Code {
    FrameId frame = 0;
    std::optional<UnwindRule> rule;
  };

  const Code& code_at(CodeAddress at);

  const Target& target_;
  StackTable table_;
  std::unordered_map<uint64_t, Code> known_;
};

}  // namespace clrprobe
