#include "record/waits/offcpu_recorder.h"

#include <fmt/core.h>

#include <algorithm>

#include <bpf/bpf.h>
#include "base/clock.h"
#include "kernel/skeleton.h"
#include "profile/idle_stacks.h"
#include "profile/markers.h"

namespace clrprobe {
namespace {

// The program takes waits a third of LONG_WAIT_NS old, so each is found with time to spare for reading its
// stack.
constexpr uint64_t sleeper_search_period_ns = LONG_WAIT_NS / 3;
constexpr uint64_t stride_period_ns = 20 * ns_per_ms;

struct SchedulerHook {
  explicit SchedulerHook(const BpfObject& bpf) : link(link_to_tracepoint(bpf.program("on_switch"))) {
    if (!link) throw kernel_refusal("cannot attach to the scheduler's tracepoint", errno);
  }

  FileDescriptor link;
};

}  // namespace

OffCpuRecorder::OffCpuRecorder(Channel& channel, const OffCpuOptions& options)
    : options_(options),
      channel_(channel),
      stacks_(channel_, options.view),
      control_(channel.slot().state().off_cpu),
      ledger_(channel_, {[this](const Sample& sample) { return WaitCause{stacks_.stack_of(sample)}; }}) {
  channel_.set_route("sched_switch");

  if (!options.shows_idle && channel.target().has_runtime())
    channel_.add_caveat("threads of .NET that wait for work are hidden; --idle shows them");
}

void OffCpuRecorder::start() {
  control_.stride = options_.budget ? 1 : 0;
  adjusted_ns_ = monotonic_ns();
  tracepoint_ = channel_.machinery().hook<SchedulerHook>(channel_.bpf());
  ledger_.start();
}

void OffCpuRecorder::stop() {
  ledger_.stop(monotonic_ns());
  tracepoint_.reset();
}

void OffCpuRecorder::adjust_stride(uint64_t now_ns) {
  const uint64_t waits = control_.waits;
  const double waits_per_ns = static_cast<double>(waits - std::exchange(waits_at_adjustment_, waits)) /
                              static_cast<double>(now_ns - std::exchange(adjusted_ns_, now_ns));
  const double walk_ns = static_cast<double>(control_.walking_ns) /
                         static_cast<double>(std::max(uint64_t{control_.walks}, uint64_t{1}));
  // It falls slowly, so that the start of each burst does not go over the budget.
  const uint64_t needed = 1 + static_cast<uint64_t>(waits_per_ns * walk_ns / options_.budget.value_or(1));
  control_.stride = std::max<uint64_t>(needed, control_.stride * 3 / 4);
}

uint64_t OffCpuRecorder::on_wake_up(uint64_t now_ns) {
  if (!options_.budget) return never;
  if (now_ns >= adjusted_ns_ + stride_period_ns) adjust_stride(now_ns);
  if (const uint64_t count = control_.passed_over; count != std::exchange(passed_over_, count))
    passed_over_ns_ = now_ns;
  if (passed_over_ns_ == 0 || searched_ns_ > passed_over_ns_ + LONG_WAIT_NS) return never;
  if (now_ns < next_search_ns_) return next_search_ns_;

  channel_.note(fmt::format("waits came too fast for --max-overhead, so those under {} ms were sampled",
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
  std::erase_if(channel_.samples(),
                [&](const auto& sample) { return is_idle_stack(channel_.table(), sample.first.stack); });
}

void OffCpuRecorder::complete_interval() {
  ledger_.complete_interval();
  if (options_.shows_idle) {
    channel_.set_figure(with_idle_figure, 1);
  } else {
    hide_idle_stacks();
  }
}

void OffCpuRecorder::copy_ids(KeyCopier& copy) {
  ledger_.copy_ids(copy);
  stacks_.clear();
}

Error OffCpuRecorder::why_empty() const {
  return Error(
      fmt::format("nothing was recorded: no thread of process {} blocked{}",
                  channel_.target().process().pid(), options_.shows_idle ? "" : ", other than idle ones"),
      "add --idle to see those too; `clrprobe cpu` shows where it runs", ExitStatus::NothingRecorded);
}

Kind offcpu_kind(const OffCpuOptions& options) {
  return {.channel = CHANNEL_OFF_CPU,
          .profile = ProfileKind::OffCpu,
          .programs = {"on_switch", WaitLedger::program},
          .ring_bytes = 16 << 20,
          .needs_runtime = false,
          .make_recorder = recorder_maker<OffCpuRecorder>(options)};
}

std::string check_offcpu() {
  const BpfObject loaded({.programs = offcpu_kind({}).programs, .ring_bytes = 1 << 16});
  const SchedulerHook hook(loaded);
  TaskIterator(loaded, WaitLedger::program, getpid()).run({});
  return "the sched_switch tracepoint, and a task iterator for threads that are blocked already";
}

}  // namespace clrprobe
