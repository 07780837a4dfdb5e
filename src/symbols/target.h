#pragma once

#include <functional>
#include <memory>

#include <array>
#include "runtime/runtime.h"
#include "symbols/symbolizer.h"

namespace clrprobe {

struct TargetOptions {
  SymbolizerOptions names;
  // False for a command that also works on a process that is not .NET.
  bool needs_runtime = true;
  // For a program that clrprobe started: wait for its runtime however long it takes, then call this.
  std::function<void()> on_runtime_up;
  // Called between looks at a process that is still starting.
  std::function<void()> while_waiting;
};

// The process to trace, its runtime, and the means to name its code.
class Target {
 public:
  // Waits if the process is still starting. Throws if it cannot be traced, and says why.
  Target(pid_t pid, const TargetOptions& options);

  const Process& process() const { return *process_; }
  bool has_runtime() const { return runtime_ != nullptr; }
  const Runtime& runtime() const { return *runtime_; }
  Symbolizer& symbolizer() const { return *symbolizer_; }
  const std::array<uint64_t, 2>& collection_counters() const { return collection_counters_; }
  // Those that have begun. Nothing if the GC is not recognised, or the process is gone.
  std::optional<uint32_t> collections_so_far() const;

 private:
  void wait_for_runtime(const TargetOptions& options);

  std::unique_ptr<Process> process_;
  std::unique_ptr<Runtime> runtime_;
  std::unique_ptr<Symbolizer> symbolizer_;
  std::array<uint64_t, 2> collection_counters_{};
};

}  // namespace clrprobe
