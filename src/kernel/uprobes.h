#pragma once

#include <mutex>
#include <span>
#include <vector>

#include "kernel/background_closer.h"
#include "kernel/kernel_support.h"
#include "kernel/probe.h"
#include "runtime/elf_module.h"

namespace clrprobe {

// Uprobes at some sites of one module, for one process and all its threads, present and future.
// They can be put in and taken out repeatedly, by any thread. The kernel takes them out if clrprobe dies.
class Uprobes {
 public:
  // Throws unless every site is the start of an instruction, in the file and in the target's memory alike.
  Uprobes(const Process& process, const ElfModule& module, int program, std::span<const ProbeSite> sites,
          BackgroundCloser& closer);
  Uprobes(const Uprobes&) = delete;
  Uprobes& operator=(const Uprobes&) = delete;
  ~Uprobes();

  // Throws, with the cause, unless the breakpoints then show in the target's memory. Does nothing if the
  // process has exited.
  void attach();
  // False if they should be in the target's memory, and are not.
  bool are_in_place() const;
  // Returns at once. The probes are gone a moment later, unless they are perf events, which take some 50 ms
  // each.
  void detach();
  // Such events are still being closed. Until then, another removal waits, and so does attach().
  bool is_leaving() const { return uses_perf_events() && closing_.use_count() > 1; }
  bool attached() const;
  bool uses_perf_events() const { return !has_multi_uprobes(); }

 private:
  bool attach_to(const FileDescriptor& file);
  bool attach_to_lower_layer();
  void link_all(const std::string& path);
  FileDescriptor open_perf_event(const std::string& path, uint64_t file_offset) const;
  void link_perf_event(const FileDescriptor& event, uint64_t cookie);
  bool shows_breakpoints(std::span<const uint64_t> addresses) const;

  const Process& process_;
  const ElfModule& module_;
  int program_;
  FileDescriptor lower_file_;  // In place of the module's, once overlayfs has copied that up.
  std::vector<uint64_t> addresses_;
  std::vector<uint64_t> file_offsets_;
  std::vector<uint64_t> cookies_;
  mutable std::recursive_mutex links_mutex_;
  std::vector<FileDescriptor> links_;
  BackgroundCloser& closer_;
  std::shared_ptr<void> closing_ = std::make_shared<char>();
};

// Whether a uprobe may be put at this address of the module's file.
bool is_safe_probe_site(const Process& process, const ElfModule& module, uint64_t address,
                        bool is_known_instruction = false);

// Distributions compile with a landing pad at each function's start. The push after it is far cheaper to
// probe.
uint64_t past_landing_pad(const ElfModule& module, uint64_t address);

}  // namespace clrprobe
