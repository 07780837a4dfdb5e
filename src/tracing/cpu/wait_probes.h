#pragma once

#include <string>

#include "tracing/bpf_object.h"

namespace clrprobe {

// The attachments of bpf/offcpu.h. Both go by BTF, and need no tracefs.
class WaitProbes {
 public:
  static BpfOptions bpf_options();

  WaitProbes(const BpfObject& bpf, const Process& target);

  // Reports the waits in progress that the tracepoint has not.
  void find_sleepers() const;

 private:
  FileDescriptor tracepoint_;
  FileDescriptor iterator_;
};

// For doctor.
std::string check_wait_probes();

}  // namespace clrprobe
