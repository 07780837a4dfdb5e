#include "kernel/target_slot.h"

#include <fmt/format.h>
#include <atomic>
#include "base/clock.h"
#include "base/error.h"
#include "kernel/kernel_support.h"
#include "kernel/skeleton.h"

namespace clrprobe {

TargetSlot::TargetSlot(BpfObject& bpf, const Process& process, const CollectorSigns& signs)
    : bpf_(bpf),
      process_(process),
      thread_lister_(bpf, "list_threads", process.pid()),
      id_(bpf.new_target_id()) {
  const uint64_t before_ns = monotonic_ns();
  const std::vector<ThreadState> seen = threads();
  if (seen.empty() && process.is_ending())
    throw Error(fmt::format("process {} exited before it could be traced", process.pid()));
  // The kernel's fast clock may be a little off the one that we read.
  if (seen.empty() || seen.front().time_ns + ns_per_ms < before_ns ||
      seen.front().time_ns > monotonic_ns() + ns_per_ms) {
    throw Error(fmt::format("BPF {} process {}",
                            seen.empty() ? "does not recognise the threads of"
                                         : "has another clock than clrprobe, so it cannot time",
                            process.pid()),
                "if clrprobe runs in a time namespace, run it outside; otherwise report it with the output "
                "of `clrprobe doctor`");
  }

  const uint32_t kernel_pid = seen.front().kernel_pid;
  if (const int error = bpf_map__update_elem(bpf.skeleton().maps.target_ids, &kernel_pid, sizeof kernel_pid,
                                             &id_, sizeof id_, BPF_ANY))
    throw kernel_refusal("cannot add a target", -error);
  const auto found =
      std::ranges::find(seen, static_cast<uint32_t>(signs.finalizer_thread), &ThreadState::tid);
  const ThreadState finalizer = found == seen.end() ? ThreadState{} : *found;
  const bool has_context =
      found != seen.end() || signs.finalizer_context.plan().origin != ORIGIN_THREAD_POINTER;
  const_cast<TargetState&>(state()) = {
      .kernel_pid = kernel_pid,
      .start_ns = seen.front().process_start_ns,
      .collection_counters = {signs.collection_counters[0], signs.collection_counters[1]},
      .finalizer_naps_address = finalizer.naps_address,
      .finalizer_context =
          has_context ? signs.finalizer_context.evaluate(process, finalizer.thread_pointer) : 0};
  std::atomic_thread_fence(std::memory_order_release);
  state().id = id_;
}

TargetSlot::~TargetSlot() {
  const bpf_map* ids = bpf_.skeleton().maps.target_ids;
  const uint32_t kernel_pid = state().kernel_pid;
  // A process that has inherited the PID may be a target by now.
  if (uint32_t id = 0;
      bpf_map__lookup_elem(ids, &kernel_pid, sizeof kernel_pid, &id, sizeof id, 0) == 0 && id == id_)
    bpf_map__delete_elem(ids, &kernel_pid, sizeof kernel_pid, 0);
  state().open_channels = 0;
  state().id = 0;
}

std::vector<ThreadState> TargetSlot::threads() const {
  std::vector<ThreadState> seen = list_threads(thread_lister_, process_.pid());
  // While it lives, its PID is no other's.
  if (process_.has_exited()) seen.clear();
  return seen;
}

}  // namespace clrprobe
