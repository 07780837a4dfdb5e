#pragma once

#include <string>
#include "kernel/bpf_object.h"

namespace clrprobe {

// A program of bpf/threads.h, ready to be run over the target's threads.
class TaskIterator {
 public:
  TaskIterator(const BpfObject& bpf, const std::string& program, const Process& target);

  // Visits each thread once, and gives what the program wrote.
  std::string run() const;

 private:
  FileDescriptor link_;
};

}  // namespace clrprobe
