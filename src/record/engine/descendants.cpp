#include "record/engine/descendants.h"

#include <unistd.h>
#include <csignal>
#include "base/clock.h"
#include "base/error.h"
#include "kernel/kernel_support.h"
#include "kernel/skeleton.h"
#include "kernel/task_iterator.h"
#include "runtime/runtime.h"

namespace clrprobe {

bool is_dotnet(pid_t pid) {
  try {
    return has_coreclr(Process(pid));
  } catch (const Error&) {
    return false;
  }
}

Descendants::Descendants(const BpfObject& bpf) : bpf_(bpf), ring_(bpf.skeleton().maps.descendant_ring) {
  for (const std::string& program : programs()) {
    if (!links_.emplace_back(link_to_tracepoint(bpf.program(program))))
      throw kernel_refusal("cannot attach to the scheduler's tracepoint", errno);
  }
}

void Descendants::follow(pid_t pid) {
  const std::vector<ThreadState> threads = list_threads(TaskIterator(bpf_, "list_threads", pid), pid);
  if (threads.empty()) return;
  const uint32_t kernel_pid = threads.front().kernel_pid;
  const uint64_t never = 0;
  bpf_map__update_elem(bpf_.skeleton().maps.family, &kernel_pid, sizeof kernel_pid, &never, sizeof never,
                       BPF_NOEXIST);
}

void Descendants::follow_everyone() {
  // That tells BPF which namespace is ours.
  follow(getpid());
  bpf_.skeleton().bss->follows_everyone = 1;
}

void Descendants::on_record(const DescendantRecord& record) {
  const auto pid = static_cast<pid_t>(record.pid);
  const auto found = found_.find(pid);
  if (pid == getpid() || (found != found_.end() && found->second == record.start_ns)) return;
  candidates_[pid] = {record.start_ns, record.time_ns, 0};
}

std::vector<Descendants::Found> Descendants::take_new(uint64_t now_ns) {
  ring_.drain([this](Bytes record) {
    on_record(load<DescendantRecord>(record, 0).value_or(DescendantRecord()));
    return true;
  });
  std::vector<Found> fresh;
  for (auto entry = candidates_.begin(); entry != candidates_.end();) {
    auto& [pid, candidate] = *entry;
    bool is_settled = false;
    if (now_ns >= candidate.due_ns) {
      // A second look, for a runtime that came up while its threads were not reported.
      is_settled = candidate.due_ns != 0;
      candidate.due_ns = now_ns + descendant_quiet_ns(now_ns - std::min(now_ns, candidate.start_ns));
      if (is_dotnet(pid)) {
        found_[pid] = candidate.start_ns;
        fresh.push_back({pid, candidate.seen_ns});
        is_settled = true;
      }
    }
    entry = is_settled ? candidates_.erase(entry) : std::next(entry);
  }
  if (found_.size() > 2 * found_alive_ + 64) forget_the_dead();
  return fresh;
}

void Descendants::forget_the_dead() {
  std::erase_if(found_, [](const auto& each) { return kill(each.first, 0) != 0 && errno == ESRCH; });
  found_alive_ = found_.size();
}

uint64_t Descendants::due_ns() const {
  uint64_t first_ns = UINT64_MAX;
  for (const auto& [pid, candidate] : candidates_) first_ns = std::min(first_ns, candidate.due_ns);
  return first_ns;
}

uint64_t Descendants::unfollowed() const {
  return bpf_.skeleton().bss->unfollowed_descendants;
}

}  // namespace clrprobe
