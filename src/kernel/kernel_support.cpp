#include "kernel/kernel_support.h"

#include <bpf/bpf.h>
#include <fcntl.h>
#include <sys/syscall.h>

#include <array>
#include <cstdlib>
#include "base/text.h"

namespace clrprobe {

FileDescriptor load_empty_program(int attach_type) {
  const std::array<bpf_insn, 2> return_zero = {
      {{.code = BPF_ALU64 | BPF_MOV | BPF_K}, {.code = BPF_JMP | BPF_EXIT}}};
  bpf_prog_load_opts options{.sz = sizeof options,
                             .expected_attach_type = static_cast<bpf_attach_type>(attach_type)};
  const int program = bpf_prog_load(BPF_PROG_TYPE_KPROBE, nullptr, "Dual MIT/GPL", return_zero.data(),
                                    return_zero.size(), &options);
  return FileDescriptor(program);
}

namespace {

bool try_multi_uprobes() {
  const FileDescriptor program = load_empty_program(multi_uprobe_attach_type);
  const uint64_t offset = 0;
  const auto refusal = [&](int pid) {
    const FileDescriptor link(create_multi_uprobe({program.get(), "/", &offset, nullptr, 1, pid}));
    return link ? 0 : errno;
  };
  // A directory is refused as a bad file only by a kernel that knows these links. The first of them
  // filtered by thread instead of by process; the fix for that also began to refuse a negative PID.
  return program && refusal(0) == EBADF && refusal(-1) == EINVAL;
}

}  // namespace

Error kernel_refusal(std::string_view attempt, int error_number) {
  if (error_number != EPERM && error_number != EACCES) {
    return system_error(attempt, error_number, "report it with the output of `clrprobe doctor`");
  }
  return system_error(attempt, error_number,
                      "run clrprobe as root, with sudo; in a container, or under kernel lockdown, "
                      "`clrprobe doctor` shows what is missing");
}

std::string kernel_setting(const char* path) {
  constexpr size_t max_bytes = 4096;
  return std::string(
      trim(FileDescriptor(open(path, O_RDONLY | O_CLOEXEC)).read_up_to(max_bytes).value_or("")));
}

Error perf_refusal(std::string_view attempt, int error_number) {
  if (error_number != EPERM && error_number != EACCES) return kernel_refusal(attempt, error_number);
  const std::string level = kernel_setting("/proc/sys/kernel/perf_event_paranoid");
  if (parse_unsigned(level).value_or(0) < 3) return kernel_refusal(attempt, error_number);
  return system_error(attempt, error_number,
                      "kernel.perf_event_paranoid is " + level +
                          ", at which CAP_PERFMON is not enough: add CAP_SYS_ADMIN, or set it to 2");
}

void require_kernel_support() {
  if (access("/sys/kernel/btf/vmlinux", R_OK) != 0) {
    throw Error("the kernel offers no BTF: /sys/kernel/btf/vmlinux cannot be read",
                "boot a kernel built with CONFIG_DEBUG_INFO_BTF=y, as distribution kernels are; in a "
                "container, mount /sys");
  }
  if (!load_empty_program(0)) throw kernel_refusal("cannot load a BPF program", errno);
}

bool has_multi_uprobes() {
  static const bool supported = std::getenv("CLRPROBE_PERF_UPROBES") == nullptr && try_multi_uprobes();
  return supported;
}

int create_multi_uprobe(const MultiUprobeRequest& request) {
  // link_create of union bpf_attr, with its uprobe_multi member.
  struct {
    int32_t program, target, attach_type, link_flags;
    const void *path, *offsets, *semaphore_offsets, *cookies;
    uint32_t count, flags;
    int32_t pid, padding;
  } attributes{.program = request.program,
               .attach_type = multi_uprobe_attach_type,
               .path = request.path.c_str(),
               .offsets = request.file_offsets,
               .cookies = request.cookies,
               .count = request.count,
               .pid = request.pid};
  return static_cast<int>(syscall(SYS_bpf, BPF_LINK_CREATE, &attributes, sizeof attributes));
}

FileDescriptor link_to_perf_event(int program, const FileDescriptor& event, uint64_t cookie) {
  bpf_link_create_opts options{.sz = sizeof options};
  options.perf_event.bpf_cookie = cookie;
  return FileDescriptor(bpf_link_create(program, event.get(), BPF_PERF_EVENT, &options));
}

FileDescriptor link_to_tracepoint(int program) {
  return FileDescriptor(bpf_raw_tracepoint_open(nullptr, program));
}

}  // namespace clrprobe
