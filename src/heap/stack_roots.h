#pragma once

#include "heap/stack_code.h"
#include "process/stacks.h"

namespace clrprobe {

struct StackWords {
  std::vector<uint64_t> live;     // The GC would follow these.
  std::vector<uint64_t> guessed;  // These may be references, or be left from earlier work.
};

// Finds what threads hold. docs/heap.md has the method.
class StackRoots {
 public:
  explicit StackRoots(const Target& target) : process_(target.process()), code_(target) {}

  StackWords words_of(const ThreadStack& stack);

 private:
  const Process& process_;
  StackCode code_;
};

}  // namespace clrprobe
