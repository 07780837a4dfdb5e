#include "tracing/cpu/wait_probes.h"

#include <bpf/bpf.h>

#include <algorithm>

#include "tracing/kernel_support.h"

namespace clrprobe {

BpfOptions WaitProbes::bpf_options() {
  return {.programs = {"on_switch", "find_sleepers"}, .ring_bytes = 16 << 20, .max_waiting_threads = 32768};
}

WaitProbes::WaitProbes(const BpfObject& bpf, const Process& target) {
  const int tracepoint = bpf_raw_tracepoint_open(nullptr, bpf.program("on_switch"));
  if (tracepoint < 0) throw kernel_refusal("cannot attach to the scheduler's tracepoint", -tracepoint);
  tracepoint_ = FileDescriptor(tracepoint);

  // Kernels before 6.1 cannot keep to one process, which is why the program filters too.
  bpf_iter_link_info tasks{};
  tasks.task.pid = target.pid();
  bpf_link_create_opts options{.sz = sizeof options, .iter_info = &tasks, .iter_info_len = sizeof tasks};
  int iterator = bpf_link_create(bpf.program("find_sleepers"), 0, BPF_TRACE_ITER, &options);
  if (iterator < 0) iterator = bpf_link_create(bpf.program("find_sleepers"), 0, BPF_TRACE_ITER, nullptr);
  if (iterator < 0) throw kernel_refusal("cannot attach a task iterator", -iterator);
  iterator_ = FileDescriptor(iterator);
}

// The program writes nothing to the iterator, so one read visits all tasks.
void WaitProbes::find_sleepers() const {
  const FileDescriptor pass(std::max(bpf_iter_create(iterator_.get()), -1));
  if (!pass || !pass.read_up_to(1)) throw kernel_refusal("cannot look for blocked threads", errno);
}

std::string check_wait_probes() {
  const Process self(getpid());
  const BpfObject loaded(self, WaitProbes::bpf_options());
  WaitProbes(loaded, self).find_sleepers();
  return "the sched_switch tracepoint, and a task iterator for threads that are blocked already";
}

}  // namespace clrprobe
