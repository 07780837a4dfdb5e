#pragma once

#include <linux/perf_event.h>

#include <vector>

#include "base/file_descriptor.h"

namespace clrprobe {

// One perf event on each processor, running a BPF program. Unlike events of threads, they cover threads yet
// to come without being inherited, so none can make a clone() of the target fail. The kernel removes them
// when their descriptors close, however clrprobe ends.
class ProcessorEvents {
 public:
  // Returns 0, or the kernel's error number, and then nothing is open.
  int open(perf_event_attr attributes, int program, uint64_t cookie = 0);
  // Returns how often the events occurred, in any process.
  uint64_t close();

  bool is_open() const { return !events_.empty(); }

 private:
  std::vector<FileDescriptor> events_;
  std::vector<FileDescriptor> links_;
};

}  // namespace clrprobe
