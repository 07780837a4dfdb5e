#include "kernel/task_iterator.h"

#include <bpf/bpf.h>
#include "kernel/kernel_support.h"

namespace clrprobe {

TaskIterator::TaskIterator(const BpfObject& bpf, const std::string& program, const Process& target) {
  // Kernels before 6.1 cannot keep to one process, which is why the programs filter too.
  bpf_iter_link_info tasks{};
  tasks.task.pid = target.pid();
  bpf_link_create_opts options{.sz = sizeof options, .iter_info = &tasks, .iter_info_len = sizeof tasks};
  link_ = FileDescriptor(bpf_link_create(bpf.program(program), 0, BPF_TRACE_ITER, &options));
  if (!link_) link_ = FileDescriptor(bpf_link_create(bpf.program(program), 0, BPF_TRACE_ITER, nullptr));
  if (!link_) throw kernel_refusal("cannot attach a task iterator", errno);
}

std::string TaskIterator::run() const {
  constexpr size_t max_bytes = 64 << 20;
  const FileDescriptor pass(bpf_iter_create(link_.get()));
  auto written = pass ? pass.read_up_to(max_bytes) : std::nullopt;
  if (!written) throw kernel_refusal("cannot look at the target's threads", errno);
  return *std::move(written);
}

}  // namespace clrprobe
