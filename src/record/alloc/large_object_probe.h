#pragma once

#include "bpf/shared.h"
#include "kernel/uprobes.h"

namespace clrprobe {

// One large object can outweigh all that the windows see, so their path has a probe that stays in.
// Where they are too many for that, the windows see enough of them, and it rests.
class LargeObjectProbe {
 public:
  LargeObjectProbe(Uprobes& probes, volatile AllocControl& control) : probes_(probes), control_(control) {}

  // Between blocks only, since a block is accounted for with this probe or without it.
  void review(uint64_t now_ns);
  void stop() { probes_.detach(); }

 private:
  Uprobes& probes_;
  volatile AllocControl& control_;
  uint64_t reviewed_ns_ = 0;
  uint64_t reviewed_hits_ = 0;
  uint64_t back_ns_ = 0;
  double hits_allowed_ = 0;
};

}  // namespace clrprobe
