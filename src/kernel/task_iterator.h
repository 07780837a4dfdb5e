#pragma once

#include <string>
#include "kernel/bpf_object.h"

namespace clrprobe {

// A program of bpf/threads.h, ready to be run over the target's threads.
class TaskIterator {
 public:
  TaskIterator(const BpfObject& bpf, const std::string& program, pid_t pid);

  // Visits each thread once, and gives what the program wrote.
  std::string run(const ThreadSearch& search) const;

 private:
  const BpfObject& bpf_;
  FileDescriptor link_;
};

// The live threads of a process, as BPF sees them. The iterator is one of list_threads.
std::vector<ThreadState> list_threads(const TaskIterator& lister, pid_t pid);

}  // namespace clrprobe
