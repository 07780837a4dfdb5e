#pragma once

#include <memory>
#include <span>
#include <vector>

#include "runtime/module.h"
#include "tracing/background_closer.h"
#include "tracing/kernel_support.h"
#include "tracing/probe.h"

namespace clrprobe {

// Uprobes at some sites of one module, for one process and all its threads, present and future.
// They can be put in and taken out repeatedly. The kernel takes them out if clrprobe dies.
class Uprobes {
 public:
  // Throws unless every site is the start of an instruction, in the file and in the target's memory alike.
  Uprobes(const Process& process, const Module& module, int program, std::span<const ProbeSite> sites);
  Uprobes(Uprobes&&) = default;
  ~Uprobes();

  // Does nothing if the process has exited.
  void attach();
  // Returns at once. The probes are gone a moment later, but the kernel needs far longer to free them.
  void detach();
  bool attached() const { return !links_.empty(); }
  bool uses_perf_events() const { return !has_multi_uprobes(); }

 private:
  void attach_perf_event(uint64_t file_offset, uint64_t cookie);

  const Process& process_;
  const Module& module_;
  int program_;
  std::vector<uint64_t> file_offsets_;
  std::vector<uint64_t> cookies_;
  std::vector<FileDescriptor> links_;
  std::unique_ptr<BackgroundCloser> closer_ = std::make_unique<BackgroundCloser>();
};

// Whether a uprobe may be put at this address of the module's file.
bool is_safe_probe_site(const Process& process, const Module& module, uint64_t address);

}  // namespace clrprobe
