#pragma once

#include <memory>
#include <optional>

#include "kernel/uprobes.h"

namespace clrprobe {

// An empty function of clrprobe's own, and the nanoseconds that a call of it takes with whatever trap is on
// it.
uint64_t trap_target_address();
double time_trap_target();

// With what a hit does in BPF and to the target's caches, beyond the bare trap that can be measured.
inline double cost_of_hit(double trap_ns) {
  return 1.2 * trap_ns + 120;
}

// What one hit of a uprobe costs on this machine, which varies fivefold with the processor and its
// mitigations. Measured on a function of clrprobe's own; the target is not involved.
class TrapCost {
 public:
  // The program must ignore a hit that has no target.
  TrapCost(int program, BackgroundCloser& closer);

  // An instruction that the kernel has to single-step costs several times more than one that it emulates.
  double nanoseconds_at(const ElfModule& module, uint64_t address) const;

 private:
  double emulated_ns_ = 1000;
  double stepped_ns_ = 5000;
};

}  // namespace clrprobe
