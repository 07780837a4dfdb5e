#include "record/waits/lock_recorder.h"

#include <fmt/core.h>
#include <algorithm>
#include "base/clock.h"
#include "runtime/events/throw_site.h"

namespace clrprobe {
namespace {

constexpr uint64_t confirmation_period_ns = 100 * ns_per_ms;
constexpr uint32_t monitor_sleep = LOCK_ANY_SLEEP + 1;
constexpr std::string_view lock_slow_path = "System.Threading.Lock.TryEnterSlow";

bool is_part_of_locking(const Frame& frame) {
  constexpr std::array prefixes = {"System.Threading.Lock.", "System.Threading.Monitor.",
                                   "System.Threading.Condition.", "System.Threading.ObjectHeader."};
  return (frame.kind == FrameKind::Stub && !frame.only_in) ||
         std::ranges::any_of(prefixes, [&](const char* prefix) { return frame.name.starts_with(prefix); });
}

}  // namespace

std::string LockSites::description() const {
  return sleeps.wait_handles.empty() ? "every wait for a Monitor" : "every wait for a Monitor or a Lock";
}

LockSites require_lock_sites(const Runtime& runtime) {
  const EventCatalogue& catalogue = EventCatalogue::of(runtime.code());
  auto sleeps = find_lock_sleeps(runtime, catalogue);
  auto throws = find_throw_site(runtime, catalogue);
  if (sleeps && throws) return {*std::move(sleeps), *std::move(throws)};
  throw Error(
      fmt::format("cannot find where this build of .NET {} begins and ends a wait for a lock",
                  runtime.version().text()),
      fmt::format(
          "try `clrprobe offcpu -p {0}`, or `clrprobe trace -p {0} --enable-events --stacks ContentionStop`",
          runtime.process().pid()));
}

LockRecorder::LockRecorder(Channel& channel, StackView view, std::optional<double> budget)
    : ThrottledRecorder(channel, budget, "on_lock_wake"),
      sites_(require_lock_sites(channel.target().runtime())),
      view_(view),
      channel_(channel),
      ledger_(channel_, {[this](const Sample& sample) { return noted_cause_of(sample); }, monitor_sleep,
                         std::bind_front(&LockRecorder::add, this)}),
      begins_(channel_, "on_lock_sleep"),
      ends_(channel_, "on_lock_wake") {
  channel_.set_route(sites_.description());
  if (sites_.sleeps.monitor) watch(*sites_.sleeps.monitor, monitor_sleep);
  uint32_t sleep = monitor_sleep;
  for (const WaitSites& sites : sites_.sleeps.wait_handles) watch(sites, ++sleep);
  watch({sites_.throws.module, {}, {sites_.throws.address}}, LOCK_ANY_SLEEP);

  if (const auto offset = sites_.sleeps.monitor_count_in_thread) {
    // The way to the exception leads through the runtime's Thread.
    TracedValue count = sites_.throws.fields.front().source.start;
    count.offset = *offset;
    monitor_count_ = fetch_of_source(channel.target().process(), *sites_.throws.module, {count});
  }
  if (!sites_.sleeps.wait_handles.empty()) find_lock_counter();
}

Probe LockRecorder::begin_probe(uint32_t sleep) const {
  return {.fetches = {Fetch::constant(sleep),
                      lock_counter_ ? Fetch::constant(*lock_counter_).load() : Fetch::constant(0)}};
}

void LockRecorder::watch(const WaitSites& sites, uint32_t sleep) {
  const ProbeId probe = begin_probes_.emplace_back(channel_.define(begin_probe(sleep)), sleep).first;
  for (const uint64_t entry : sites.entries) begins_.add(*sites.module, entry, probe);
  for (const uint64_t exit : sites.exits) ends_.add(*sites.module, exit, probe);
}

// It does not exist before the program's first Lock.
void LockRecorder::find_lock_counter() {
  if (lock_counter_ || !lock_counter_searches_.take()) return;
  lock_counter_ = channel_.target().symbolizer().core_static("System.Threading", "Lock", "s_contentionCount");
  if (!lock_counter_) return;
  claimed_contentions_ = channel_.target().process().read<uint64_t>(*lock_counter_).value_or(0);
  for (const auto& [probe, sleep] : begin_probes_) channel_.redefine(probe, begin_probe(sleep));
}

void LockRecorder::put_probes_in() {
  if (has_been_out_) ledger_.forget_kernel_waits();
  // Ends first, so that no wait is seen to begin and then ends unseen.
  ends_.attach();
  begins_.attach();
  if (lock_counter_)
    claimed_contentions_ = channel_.target().process().read<uint64_t>(*lock_counter_).value_or(0);
}

void LockRecorder::begin_window(uint64_t time_ns, bool is_first) {
  is_first ? ledger_.start() : ledger_.resume(time_ns);
}

void LockRecorder::take_probes_out(uint64_t end_ns) {
  ledger_.stop(end_ns);
  begins_.detach();
  ends_.detach();
  has_been_out_ = true;
}

double LockRecorder::hit_cost_ns(const TrapCost& trap) const {
  return begins_.hit_cost_ns(trap) + ends_.hit_cost_ns(trap);
}

bool LockRecorder::is_inside_monitor(const Sample& sample) const {
  const auto& monitor = sites_.sleeps.monitor;
  if (!monitor) return false;
  const Function function =
      monitor->module->code().function_at(monitor->entries.front()).value_or(Function());
  return std::ranges::any_of(sample.frames, [&](uint64_t frame) {
    return function.contains(code_address_of(frame).inside_instruction() - monitor->module->bias());
  });
}

bool LockRecorder::is_inside_managed_lock(const Sample& sample) {
  return std::ranges::any_of(sample.frames, [&](uint64_t frame) {
    return channel_.table().frame(channel_.code().at(frame, sample.time_ns).frame).name == lock_slow_path;
  });
}

// A Lock's waiter that is woken and loses the race sleeps again. Only its first sleep follows an increment of
// the runtime's counter, so each increment makes one sleep count.
bool LockRecorder::claim_contention(uint64_t contentions) {
  wants_lock_counter_ = !lock_counter_;
  if (contentions == 0) return true;
  if (contentions <= claimed_contentions_) return false;
  ++claimed_contentions_;
  return true;
}

std::optional<WaitCause> LockRecorder::cause_of(const Sample& sample) {
  if (sample.values[WAIT_SLEEP] == monitor_sleep ||
      (sample.values[WAIT_SLEEP] == LOCK_ANY_SLEEP && is_inside_monitor(sample)))
    return WaitCause{waiter_of(sample)};
  if (!is_inside_managed_lock(sample)) return std::nullopt;
  return WaitCause{waiter_of(sample), claim_contention(sample.values[WAIT_CONTENTIONS])};
}

std::optional<WaitCause> LockRecorder::noted_cause_of(const Sample& sample) {
  const auto cause = cause_of(sample);
  if (cause && sample.values[WAIT_SINCE] < channel_.start_ns())
    channel_.note("a wait that began before the recording counts from the recording's start");
  return cause;
}

StackId LockRecorder::waiter_of(const Sample& sample) {
  const StackTable& table = channel_.table();
  StackId stack = channel_.stack_of(sample, view_);
  if (view_ != StackView::Cause) return stack;
  for (StackId inner = stack; inner != empty_stack; inner = table.caller(inner)) {
    if (table.frame(table.leaf(inner)).name == lock_slow_path) stack = inner;
  }
  while (table.caller(stack) != empty_stack && is_part_of_locking(table.frame(table.leaf(stack))))
    stack = table.caller(stack);
  return stack;
}

// If the target is killed, its open waits count as far as they were last confirmed.
uint64_t LockRecorder::on_wake_up(uint64_t now_ns) {
  if (std::exchange(wants_lock_counter_, false)) find_lock_counter();
  const uint64_t due_ns = ThrottledRecorder::on_wake_up(now_ns);
  if (!is_in_window() || !ledger_.has_open_waits()) return due_ns;
  if (now_ns >= next_confirmation_ns_) {
    ledger_.confirm_open_waits();
    next_confirmation_ns_ = now_ns + channel_.machinery().idle_period(confirmation_period_ns);
  }
  return std::min(due_ns, next_confirmation_ns_);
}

void LockRecorder::prepare_interval() {
  if (is_in_window()) ledger_.prepare_interval();
}

void LockRecorder::copy_ids(KeyCopier& copy) {
  ThrottledRecorder::copy_ids(copy);
  ledger_.copy_ids(copy);
}

void LockRecorder::complete_interval() {
  ledger_.complete_interval();
  ThrottledRecorder::complete_interval();
  if (ledger_.has_open_waits())
    channel_.note("a wait that had not ended counts up to the end of the recording");
}

// Monitor.LockContentionCount, less that of threads that have exited.
std::optional<OwnCount> LockRecorder::own_count() {
  const Process& process = channel_.target().process();
  // A contention whose lock is free by the time that it would sleep leaves no wait.
  OwnCount count{.slack = 2, .unit = "lock contentions"};
  if (lock_counter_) count.value = process.read<uint64_t>(*lock_counter_).value_or(0);
  if (!monitor_count_) return count;
  for (const ThreadState& thread : channel_.slot().threads())
    count.value +=
        process.read<uint32_t>(monitor_count_->evaluate(process, thread.thread_pointer)).value_or(0);
  return count;
}

Error LockRecorder::why_empty() const {
  const pid_t pid = channel_.target().process().pid();
  return Error(fmt::format("no thread of process {} had to wait for a lock while it was recorded", pid),
               fmt::format("record under load; for other kinds of waiting, try `clrprobe offcpu -p {}`", pid),
               ExitStatus::NothingRecorded);
}

Kind locks_kind(StackView view, std::optional<double> budget) {
  return {.channel = CHANNEL_LOCKS,
          .profile = ProfileKind::Locks,
          .programs = {"on_lock_sleep", "on_lock_wake", WaitLedger::program},
          .ring_bytes = 16 << 20,
          .plans_per_target = 16,
          .make_recorder = recorder_maker<LockRecorder>(view, budget)};
}

}  // namespace clrprobe
