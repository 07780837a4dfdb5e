#pragma once

#include <string>

#include "base/error.h"
#include "base/file_descriptor.h"

namespace clrprobe {

// Throws, with the cure, if the kernel has no BTF or does not let this process load tracing programs.
void require_kernel_support();

// Whether one link can hold many uprobes and filter them by process (Linux 6.10, and 6.6.35).
// Found by trying. CLRPROBE_PERF_UPROBES=1 forces the older way, a perf event per probe.
bool has_multi_uprobes();

// BPF_TRACE_UPROBE_MULTI, which older kernel headers lack.
inline constexpr int multi_uprobe_attach_type = 48;

// A uprobe program that does nothing; no descriptor, and errno, if the kernel refuses it.
FileDescriptor load_empty_program(int attach_type);

struct MultiUprobeRequest {
  int program = -1;
  std::string path;
  const uint64_t* file_offsets = nullptr;
  const uint64_t* cookies = nullptr;
  uint32_t count = 0;
  int pid = 0;
};

// The link's descriptor, or -1 and errno.
int create_multi_uprobe(const MultiUprobeRequest& request);

// The error for a refused BPF or perf call, with the cure if the cause is privilege.
Error kernel_refusal(std::string_view attempt, int error_number);

// The same refusal for perf_event_open, which Debian's and Ubuntu's kernels restrict further.
Error perf_refusal(std::string_view attempt, int error_number);

// The text of a file under /proc/sys or /sys; empty if there is none.
std::string kernel_setting(const char* path);

// These two give a link, or no descriptor and errno.
FileDescriptor link_to_perf_event(int program, const FileDescriptor& event, uint64_t cookie);
// By BTF, which needs no tracefs.
FileDescriptor link_to_tracepoint(int program);

}  // namespace clrprobe
