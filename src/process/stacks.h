#pragma once

#include <vector>

#include "process/process.h"

namespace clrprobe {

// The part of a thread's stack that may be in use.
struct ThreadStack {
  pid_t tid = 0;
  uint64_t start = 0;
  uint64_t end = 0;
  uint64_t next_instruction = 0;  // Of a blocked thread; then `start` is its stack pointer.
};

// A blocked thread tells its stack pointer. Of one that runs, only the top of the stack can be found.
std::vector<ThreadStack> thread_stacks(const Process& process, const std::vector<Mapping>& mappings);

// Whether it is where it was.
bool is_still_blocked(const Process& process, const ThreadStack& stack);

// Whether it looks like a thread's stack: the main one, or memory just above a guard.
bool is_stack(const std::vector<Mapping>& mappings, size_t index);

}  // namespace clrprobe
