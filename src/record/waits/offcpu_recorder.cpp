#include "record/waits/offcpu_recorder.h"

#include <fmt/core.h>

#include <algorithm>

#include <bpf/bpf.h>
#include "base/clock.h"
#include "kernel/skeleton.h"
#include "record/waits/idle_stacks.h"

namespace clrprobe {
namespace {

// The program takes waits a third of LONG_WAIT_NS old, so each is found with time to spare for reading its
// stack.
constexpr uint64_t sleeper_search_period_ns = LONG_WAIT_NS / 3;
constexpr uint64_t stride_period_ns = 20 * ns_per_ms;

// By BTF, which needs no tracefs.
FileDescriptor attach_to_scheduler(const BpfObject& bpf) {
  FileDescriptor link(bpf_raw_tracepoint_open(nullptr, bpf.program("on_switch")));
  if (!link) throw kernel_refusal("cannot attach to the scheduler's tracepoint", errno);
  return link;
}

}  // namespace

OffCpuRecorder::OffCpuRecorder(Target& target, const OffCpuOptions& options)
    : options_(options),
      session_(target, ProfileKind::OffCpu, WaitLedger::bpf_options({"on_switch"})),
      stacks_(session_, options.view),
      control_(session_.bpf().skeleton().bss->offcpu_control),
      ledger_(session_,
              {WAIT_OFF_CPU, [this](const Sample& sample) { return WaitCause{stacks_.stack_of(sample)}; }}) {
  session_.profile().info.route = "sched_switch";

  if (!options.shows_idle && target.has_runtime())
    session_.note("threads of .NET that wait for work are hidden; --idle shows them");
}

void OffCpuRecorder::start() {
  control_.stride = 1;
  adjusted_ns_ = monotonic_ns();
  tracepoint_ = attach_to_scheduler(session_.bpf());
  ledger_.start();
}

void OffCpuRecorder::stop() {
  ledger_.stop();
  tracepoint_ = {};
}

void OffCpuRecorder::adjust_stride(uint64_t now_ns) {
  const uint64_t waits = control_.waits;
  const double waits_per_ns = static_cast<double>(waits - std::exchange(waits_at_adjustment_, waits)) /
                              static_cast<double>(now_ns - std::exchange(adjusted_ns_, now_ns));
  const double walk_ns = static_cast<double>(control_.walking_ns) /
                         static_cast<double>(std::max(uint64_t{control_.walks}, uint64_t{1}));
  // It falls slowly, so that the start of each burst does not go over the budget.
  const uint64_t needed = 1 + static_cast<uint64_t>(waits_per_ns * walk_ns / options_.budget.value_or(1));
  const uint64_t stride = std::max<uint64_t>(needed, control_.stride * 3 / 4);
  if (stride > 1 || control_.stride > 1) passed_over_ns_ = now_ns;
  control_.stride = stride;
}

uint64_t OffCpuRecorder::on_wake_up(uint64_t now_ns) {
  if (!options_.budget) return never;
  if (now_ns >= adjusted_ns_ + stride_period_ns) adjust_stride(now_ns);
  if (passed_over_ns_ == 0 || searched_ns_ > passed_over_ns_ + LONG_WAIT_NS) return never;
  if (now_ns < next_search_ns_) return next_search_ns_;

  session_.note(fmt::format("waits came too fast for --max-overhead, so those under {} ms were sampled",
                            LONG_WAIT_NS / ns_per_ms));
  const uint64_t used_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID);
  ledger_.find_sleepers();
  searched_ns_ = now_ns;
  constexpr uint64_t rest_factor = 20;
  next_search_ns_ = now_ns + std::max(sleeper_search_period_ns,
                                      rest_factor * (clock_ns(CLOCK_THREAD_CPUTIME_ID) - used_ns));
  return now_ns;
}

void OffCpuRecorder::hide_idle_stacks() {
  Profile& profile = session_.profile();
  std::erase_if(profile.samples(),
                [&](const auto& sample) { return is_idle_stack(profile, sample.first.stack); });
}

void OffCpuRecorder::complete_profile() {
  ledger_.complete_profile();
  if (!options_.shows_idle) hide_idle_stacks();
  stacks_.clear();
}

Error OffCpuRecorder::why_empty() const {
  return Error(
      fmt::format("nothing was recorded: no thread of process {} blocked{}",
                  session_.target().process().pid(), options_.shows_idle ? "" : ", other than idle ones"),
      "add --idle to see those too; `clrprobe cpu` shows where it runs", ExitStatus::NothingRecorded);
}

std::string check_offcpu() {
  const Process self(getpid());
  const BpfObject loaded(self, WaitLedger::bpf_options({"on_switch"}));
  attach_to_scheduler(loaded);
  TaskIterator(loaded, "find_sleepers", self).run();
  return "the sched_switch tracepoint, and a task iterator for threads that are blocked already";
}

}  // namespace clrprobe
