#pragma once

#include "heap/resident_memory.h"
#include "record/channel.h"

namespace clrprobe {

// How the target's resident memory changes during a recording.
class MemoryGrowth {
 public:
  // The GC's state may be null.
  MemoryGrowth(const Process& process, const GcState* gc) : process_(process), gc_(gc) {}

  void start() { first_ = read_resident_memory(process_, gc_); }
  // Gives the channel the figures. Returns the growth of native memory if that is enough to ask why, else 0.
  double report(Channel& channel) const;

 private:
  const Process& process_;
  const GcState* gc_;
  ResidentMemory first_;
};

}  // namespace clrprobe
