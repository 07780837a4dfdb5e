#pragma once

#include <array>
#include <vector>
#include "kernel/bpf_object.h"
#include "kernel/probe.h"
#include "kernel/task_iterator.h"
#include "process/process.h"

namespace clrprobe {

// What each sample notes of the target's GC; zeros where that is not known.
struct CollectorSigns {
  std::array<uint64_t, 2> collection_counters{};
  pid_t finalizer_thread = 0;
  Fetch finalizer_context = Fetch::constant(0);  // On that thread, the address of its AllocationContext.
};

// Makes BPF know a process, for as long as this lives. Its channels are shut at first.
class TargetSlot {
 public:
  // Throws unless BPF recognises the process's threads, and stamps them by our clock.
  TargetSlot(BpfObject& bpf, const Process& process, const CollectorSigns& signs = {});
  TargetSlot(const TargetSlot&) = delete;
  TargetSlot& operator=(const TargetSlot&) = delete;
  ~TargetSlot();

  uint32_t id() const { return id_; }
  volatile TargetState& state() const { return bpf_.target_state(id_); }
  std::vector<ThreadState> threads() const;

 private:
  BpfObject& bpf_;
  const Process& process_;
  TaskIterator thread_lister_;
  uint32_t id_;
};

}  // namespace clrprobe
