#include "tracing/events/lock_recorder.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/clock.h"

namespace clrprobe {
namespace {

constexpr int first_major_with_managed_lock = 9;
constexpr uint64_t confirmation_period_ns = 100 * ns_per_ms;
constexpr size_t max_open_waits = 20'000;
constexpr size_t max_frames_inside_lock = 8;
constexpr std::string_view managed_lock_methods = "System.Threading.Lock.";

bool is_part_of_waiting(const Frame& frame) {
  return frame.kind == FrameKind::Stub || frame.name.starts_with(managed_lock_methods) ||
         frame.name.starts_with("System.Threading.Monitor.") ||
         frame.name.starts_with("System.Threading.WaitHandle.");
}

}  // namespace

LockSites require_lock_sites(const Runtime& runtime) {
  const auto monitor = find_monitor_wait(runtime.code(), EventCatalogue(runtime.code()));
  const bool has_managed_lock = runtime.version().major >= first_major_with_managed_lock;
  const auto wait_handle = has_managed_lock ? find_wait_handle_wait(runtime.code()) : std::nullopt;
  if (monitor && wait_handle.has_value() == has_managed_lock) return {*monitor, wait_handle};
  throw Error(
      fmt::format("cannot find where this build of .NET {} waits for a lock", runtime.version().text()),
      fmt::format(
          "try `clrprobe offcpu -p {0}`, or `clrprobe trace -p {0} --enable-events --stacks ContentionStop`",
          runtime.process().pid()));
}

Sample LockRecorder::Wait::as_sample() const {
  Sample whole = sample;
  whole.thread_name = thread_name;
  whole.frames = frames;
  return whole;
}

LockRecorder::LockRecorder(Session& session, StackView view)
    : session_(session), view_(view), probes_(session) {
  const LockSites sites = require_lock_sites(session.target().runtime());
  watch(sites.monitor, true);
  if (sites.wait_handle) watch(*sites.wait_handle, false);
  session.profile().info.route =
      sites.wait_handle ? "every wait for a Monitor or a Lock" : "every wait for a Monitor";
}

void LockRecorder::watch(const WaitSites& sites, bool is_always_a_lock) {
  const Module* module = &session_.target().runtime().module();
  const auto for_locks = [=, this](void (LockRecorder::*handle)(const Sample&)) {
    return [=, this](const Sample& sample) {
      if (sample.time_ns < stop_ns_ && (is_always_a_lock || waits_for_managed_lock(sample)))
        (this->*handle)(sample);
    };
  };
  // Exits are attached first, so that no wait is seen to begin and then ends unseen.
  for (const uint64_t exit : sites.exits)
    probes_.add({module, exit}, true, for_locks(&LockRecorder::end_wait));
  const ValueSource stack_pointer = ValueSource::in(Register::Rsp);
  probes_.add({module, sites.entry, {{{}, stack_pointer}, {{}, stack_pointer.load(0)}}}, true,
              for_locks(&LockRecorder::begin_wait));
}

bool LockRecorder::waits_for_managed_lock(const Sample& sample) {
  const auto innermost = sample.frames.first(std::min(sample.frames.size(), max_frames_inside_lock));
  return std::ranges::any_of(innermost, [&](uint64_t address) {
    const FrameId frame = session_.code().at(address, sample.time_ns).frame;
    return session_.profile().frame(frame).name.starts_with(managed_lock_methods);
  });
}

void LockRecorder::start() {
  probes_.attach();
  start_ns_ = monotonic_ns();
}

void LockRecorder::stop() {
  stop_ns_ = monotonic_ns();
  probes_.detach();
}

void LockRecorder::begin_wait(const Sample& sample) {
  // The thread's last wait ended unseen: by Thread.Interrupt, or in a lost sample.
  if (auto earlier = waits_.extract(sample.inner_tid)) charge_confirmed_time(earlier.mapped());
  if (waits_.size() == max_open_waits) {
    ++session_.profile().info.quality.lost_samples;
    return;
  }
  waits_[sample.inner_tid] = {
      .sample = {.time_ns = sample.time_ns, .inner_tid = sample.inner_tid, .walk_end = sample.walk_end},
      .thread_name = std::string(sample.thread_name),
      .frames = {sample.frames.begin(), sample.frames.end()},
      .stack_pointer = sample.values[0],
      .return_address = sample.values[1],
      .charged_until_ns = sample.time_ns,
      .confirmed_until_ns = sample.time_ns};
}

void LockRecorder::end_wait(const Sample& sample) {
  if (const auto ended = waits_.extract(sample.inner_tid)) {
    const Wait& wait = ended.mapped();
    charge(sample, sample.time_ns - std::min(sample.time_ns, wait.charged_until_ns), !wait.is_counted);
  } else if (session_.lost_samples() == 0 && waits_.size() < max_open_waits && sample.time_ns > start_ns_) {
    session_.note("a wait that began before the recording counts from the recording's start");
    charge(sample, sample.time_ns - start_ns_, true);
  }
}

// A wait that has not ended may be a deadlock, or one whose end was missed. While it lasts, its return
// address stays on the thread's stack.
void LockRecorder::confirm_waits(uint64_t now_ns) {
  const Process& process = session_.target().process();
  for (auto& [thread, wait] : waits_) {
    if (process.read<uint64_t>(wait.stack_pointer) == wait.return_address) {
      wait.confirmed_until_ns = std::max(wait.confirmed_until_ns, std::min(now_ns, stop_ns_));
    }
  }
}

uint64_t LockRecorder::on_wake_up(uint64_t now_ns) {
  if (now_ns >= next_confirmation_ns_) {
    confirm_waits(now_ns);
    next_confirmation_ns_ = now_ns + confirmation_period_ns;
  }
  return next_confirmation_ns_;
}

void LockRecorder::complete_profile() {
  confirm_waits(monotonic_ns());
  for (auto& [thread, wait] : waits_) charge_confirmed_time(wait);
  if (!waits_.empty()) session_.note("a wait that had not ended counts up to the end of the recording");
}

void LockRecorder::charge_confirmed_time(Wait& wait) {
  if (wait.is_counted && wait.confirmed_until_ns == wait.charged_until_ns) return;
  charge(wait.as_sample(), wait.confirmed_until_ns - wait.charged_until_ns, !wait.is_counted);
  wait.charged_until_ns = wait.confirmed_until_ns;
  wait.is_counted = true;
}

void LockRecorder::charge(const Sample& sample, uint64_t duration_ns, bool counts) {
  Profile& profile = session_.profile();
  StackId stack = session_.stack_of(sample, view_);
  while (view_ == StackView::Cause && profile.caller(stack) != empty_stack &&
         is_part_of_waiting(profile.frame(profile.leaf(stack)))) {
    stack = profile.caller(stack);
  }
  profile.add({stack, session_.thread_of(sample)}, {static_cast<double>(duration_ns), counts ? 1.0 : 0.0});
}

Error LockRecorder::why_empty() const {
  const pid_t pid = session_.target().process().pid();
  return Error(
      fmt::format("no thread of process {} began or ended a wait for a lock while it was recorded", pid),
      fmt::format("record under load; for other kinds of waiting, try `clrprobe offcpu -p {}`", pid),
      ExitStatus::NothingRecorded);
}

}  // namespace clrprobe
