#include "kernel/task_iterator.h"

#include <bpf/bpf.h>
#include "kernel/kernel_support.h"
#include "kernel/skeleton.h"

namespace clrprobe {

TaskIterator::TaskIterator(const BpfObject& bpf, const std::string& program, pid_t pid) : bpf_(bpf) {
  // Kernels before 6.1 cannot keep to one process, which is why the programs filter too.
  bpf_iter_link_info tasks{};
  tasks.task.pid = pid;
  bpf_link_create_opts options{.sz = sizeof options, .iter_info = &tasks, .iter_info_len = sizeof tasks};
  link_ = FileDescriptor(bpf_link_create(bpf.program(program), 0, BPF_TRACE_ITER, &options));
  if (!link_) link_ = FileDescriptor(bpf_link_create(bpf.program(program), 0, BPF_TRACE_ITER, nullptr));
  if (!link_) throw kernel_refusal("cannot attach a task iterator", errno);
}

std::string TaskIterator::run(const ThreadSearch& search) const {
  bpf_.skeleton().bss->thread_search = search;
  constexpr size_t max_bytes = 64 << 20;
  const FileDescriptor pass(bpf_iter_create(link_.get()));
  auto written = pass ? pass.read_up_to(max_bytes) : std::nullopt;
  if (!written) throw kernel_refusal("cannot look at the target's threads", errno);
  return *std::move(written);
}

std::vector<ThreadState> list_threads(const TaskIterator& lister, pid_t pid) {
  const std::string written = lister.run({.pid = static_cast<uint32_t>(pid)});
  std::vector<ThreadState> states;
  for (ByteReader reader(as_bytes(written)); reader.remaining() >= sizeof(ThreadState);)
    states.push_back(reader.read<ThreadState>());
  return states;
}

}  // namespace clrprobe
