#include "tracing/cpu/offcpu_recorder.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/clock.h"
#include "tracing/cpu/idle_stacks.h"
#include "tracing/skeleton.h"

namespace clrprobe {
namespace {

// The program takes waits a third of LONG_WAIT_NS old, so each is found with time to spare for reading its
// stack.
constexpr uint64_t sleeper_search_period_ns = LONG_WAIT_NS / 3;
constexpr uint64_t stride_period_ns = 20 * ns_per_ms;

}  // namespace

OffCpuRecorder::OffCpuRecorder(Target& target, const OffCpuOptions& options)
    : options_(options),
      session_(target, ProfileKind::OffCpu, WaitProbes::bpf_options()),
      stacks_(session_, options.view),
      control_(session_.bpf().skeleton().bss->offcpu_control) {
  session_.profile().info.route = "sched_switch";
  static_assert(OFFCPU_PROBE_BEGIN == 0 && OFFCPU_PROBE_END == 1);
  session_.define({.on_sample = [this](const Sample& sample) { begin_wait(sample); }});
  session_.define({.on_sample = [this](const Sample& sample) { end_wait(sample); }});
  if (!options.shows_idle && target.has_runtime())
    session_.note("threads of .NET that wait for work are hidden; --idle shows them");
}

void OffCpuRecorder::start() {
  control_.stride = 1;
  adjusted_ns_ = monotonic_ns();
  probes_.emplace(session_.bpf(), session_.target().process()).find_sleepers();
  // Their stacks must be read before they wake.
  session_.deliver_waiting_samples();
  // The recording's time counts from here.
  session_.profile().samples().clear();
  const uint64_t now_ns = monotonic_ns();
  for (auto& [tid, wait] : waits_) wait.counted_until_ns = now_ns;
}

void OffCpuRecorder::stop() {
  stop_ns_ = monotonic_ns();
  probes_.reset();
}

void OffCpuRecorder::begin_wait(const Sample& sample) {
  waits_[sample.inner_tid] = {.since_ns = sample.values[WAIT_SINCE],
                              .counted_until_ns = sample.values[WAIT_SINCE],
                              .walked_ns = sample.walked_ns,
                              .weight = sample.values[WAIT_WEIGHT],
                              .key = {stacks_.stack_of(sample), session_.thread_of(sample)}};
}

void OffCpuRecorder::end_wait(const Sample& sample) {
  const auto found = waits_.find(sample.inner_tid);
  if (found == waits_.end() || found->second.since_ns != sample.values[WAIT_SINCE]) return;
  count(found->second, sample.time_ns);
  waits_.erase(found);
}

void OffCpuRecorder::count(OpenWait& wait, uint64_t until_ns) {
  if (stop_ns_ != 0) until_ns = std::min(until_ns, stop_ns_);
  const bool is_long = until_ns > wait.since_ns + LONG_WAIT_NS;
  const auto weight = static_cast<double>(is_long ? 1 : wait.weight);
  if (weight == 0 || until_ns <= wait.counted_until_ns) return;

  Profile& profile = session_.profile();
  if (!wait.carried_frames.empty()) {
    wait.key = {empty_stack, profile.intern(wait.carried_thread)};
    for (const Frame& frame : std::exchange(wait.carried_frames, {}))
      wait.key.stack = profile.push(wait.key.stack, profile.intern(frame));
  }
  if (until_ns < wait.walked_ns) {
    const Frame marker{.name = "[woke before its stack was read]", .kind = FrameKind::Marker};
    wait.key.stack = profile.push(empty_stack, profile.intern(marker));
  }
  const auto ns = static_cast<double>(until_ns - std::exchange(wait.counted_until_ns, until_ns));
  profile.add(wait.key, {.value = weight * ns, .count = weight, .variance = weight * (weight - 1) * ns * ns});
}

void OffCpuRecorder::carry_over(OpenWait& wait) {
  if (!wait.carried_frames.empty()) return;
  const Profile& profile = session_.profile();
  for (const FrameId frame : profile.frames_from_root(wait.key.stack))
    wait.carried_frames.push_back(profile.frame(frame));
  wait.carried_thread = profile.thread(wait.key.thread);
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
  if (now_ns < next_search_ns_ || !probes_) return next_search_ns_;

  session_.note(fmt::format("waits came too fast for --max-overhead, so those under {} ms were sampled",
                            LONG_WAIT_NS / ns_per_ms));
  const uint64_t used_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID);
  probes_->find_sleepers();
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
  const uint64_t now_ns = monotonic_ns();
  for (auto& [tid, wait] : waits_) {
    count(wait, now_ns);
    carry_over(wait);
  }
  if (!options_.shows_idle) hide_idle_stacks();
  stacks_.clear();
}

Error OffCpuRecorder::why_empty() const {
  return Error(
      fmt::format("nothing was recorded: no thread of process {} blocked{}",
                  session_.target().process().pid(), options_.shows_idle ? "" : ", other than idle ones"),
      "add --idle to see those too; `clrprobe cpu` shows where it runs", ExitStatus::NothingRecorded);
}

}  // namespace clrprobe
