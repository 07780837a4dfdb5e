#pragma once

#include <memory>

#include <array>
#include "runtime/runtime.h"
#include "symbols/symbolizer.h"

namespace clrprobe {

struct TargetOptions {
  SymbolizerOptions names;
  // False for a command that also works on a process that is not .NET.
  bool needs_runtime = true;
  // For a program that clrprobe started: wait for its runtime however long it takes.
  bool waits_for_runtime = false;
  // The same: stop it once its runtime is up, until release().
  bool is_held = false;
  // Its runtime started during the recording, so what it did before it was attached belongs there too.
  bool is_new = false;
  // From .NET 11, waits end in this library, which the runtime loads only as its managed code starts.
  bool needs_system_native = false;
};

// The process to trace, its runtime, and the means to name its code.
class Target {
 public:
  // These three throw if it cannot be traced, and say why.
  Target(pid_t pid, TargetOptions options);

  // Looks once at a process that may still be starting. Until this is true, only process() may be used.
  bool is_ready();
  void wait_until_ready();
  // For the wait between two looks.
  uint64_t rest_ns() const;
  // Lets a held program go on.
  void release();

  Target(const Target&) = delete;
  Target& operator=(const Target&) = delete;
  ~Target() { release(); }

  const Process& process() const { return *process_; }
  bool is_new() const { return options_.is_new; }
  // The runtime maps it just before it runs Main. Never true of a single file.
  bool has_mapped_main_assembly() const;
  bool has_runtime() const { return runtime_ != nullptr; }
  const Runtime& runtime() const { return *runtime_; }
  Symbolizer& symbolizer() const { return *symbolizer_; }
  const std::array<uint64_t, 2>& collection_counters() const { return collection_counters_; }
  pid_t finalizer_thread() const { return finalizer_thread_; }
  // Those that have begun. Nothing if the GC is not recognised, or the process is gone.
  std::optional<uint32_t> collections_so_far() const;

 private:
  bool is_done_starting();
  uint64_t age_ns() const;

  TargetOptions options_;
  bool is_stopped_by_us_ = false;

  std::unique_ptr<Process> process_;
  std::unique_ptr<Runtime> runtime_;
  std::unique_ptr<Symbolizer> symbolizer_;
  std::array<uint64_t, 2> collection_counters_{};
  pid_t finalizer_thread_ = 0;
};

}  // namespace clrprobe
