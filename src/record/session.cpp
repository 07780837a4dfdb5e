#include "record/session.h"

#include <poll.h>
#include <sched.h>
#include <sys/epoll.h>
#include <sys/syscall.h>

#include <algorithm>

#include <fmt/core.h>
#include "base/clock.h"
#include "runtime/withheld.h"

namespace clrprobe {
namespace {

// Often enough to name a dynamic method before its memory is reused.
constexpr uint64_t drain_period_ns = 20 * ns_per_ms;
// In a storm, signals and the recorder's timer still get their turn.
constexpr uint64_t drain_slice_ns = 2 * ns_per_ms;
constexpr uint64_t last_drain_ns = 5 * ns_per_second;
constexpr uint64_t watch_period_ns = 100 * ns_per_ms;

// A short time slice makes the scheduler (from Linux 6.12) run us soon after a wake-up on a busy machine,
// without giving us any more of the processor. A probe that is due to go costs the target until then.
void ask_for_prompt_wake_ups() {
  struct {
    uint32_t size, policy;
    uint64_t flags;
    int32_t nice;
    uint32_t priority;
    uint64_t slice_ns, deadline_ns, period_ns;
  } attributes{};
  if (syscall(SYS_sched_getattr, 0, &attributes, sizeof attributes, 0) != 0 ||
      attributes.policy != SCHED_OTHER)
    return;
  attributes.slice_ns = 100'000;
  syscall(SYS_sched_setattr, 0, &attributes, 0);
}

}  // namespace

Session::Session(Target& target, ProfileKind kind, const BpfOptions& options)
    : target_(target),
      bpf_(target.process(), options, target.collection_counters()),
      thread_lister_(bpf_, "list_threads", target.process()),
      reuse_(target),
      walker_(target, bpf_, reuse_),
      code_(target.symbolizer(), walker_, profile_),
      stacks_(code_, profile_),
      types_(target.symbolizer(), reuse_, profile_),
      thread_ids_(target.process()),
      wake_ups_(epoll_create1(EPOLL_CLOEXEC)) {
  profile_.info.kind = kind;
  profile_.info.pid = target.process().pid();
  profile_.info.command = target.process().command_line();
  if (target.has_runtime()) profile_.info.runtime = target.runtime().description();
  // Edge-triggered, so that only BPF's explicit wake-ups end a sleep, not every waiting record.
  epoll_event event{.events = EPOLLIN | EPOLLET};
  if (epoll_ctl(wake_ups_.get(), EPOLL_CTL_ADD, bpf_.ring_descriptor(), &event) != 0) {
    throw system_error("cannot wait for the BPF ring buffer", errno);
  }
  prove_that_bpf_sees_target();
}

// Every program picks out the target's threads, and stamps its records, as list_threads does.
void Session::prove_that_bpf_sees_target() const {
  const Process& process = target_.process();
  const uint64_t before_ns = monotonic_ns();
  const std::vector<ThreadState> seen = threads();
  // The kernel's fast clock may be a little off the one that we read.
  const bool is_our_time = !seen.empty() && seen.front().time_ns + ns_per_ms >= before_ns &&
                           seen.front().time_ns <= monotonic_ns() + ns_per_ms;
  if (is_our_time || process.is_ending()) return;
  throw Error(fmt::format("BPF {} process {}",
                          seen.empty() ? "does not recognise the threads of"
                                       : "has another clock than clrprobe, so it cannot time",
                          process.pid()),
              "if clrprobe runs in a time namespace, run it outside; otherwise report it with the output of "
              "`clrprobe doctor`");
}

std::vector<ThreadState> Session::threads() const {
  const std::string written = thread_lister_.run();
  std::vector<ThreadState> states;
  for (ByteReader reader(as_bytes(written)); reader.remaining() >= sizeof(ThreadState);)
    states.push_back(reader.read<ThreadState>());
  return states;
}

ProbeId Session::define(Probe probe) {
  const auto id = static_cast<ProbeId>(probes_.size());
  probes_.emplace_back();
  redefine(id, std::move(probe));
  return id;
}

void Session::redefine(ProbeId id, Probe probe) {
  if (probe.fetches.size() > MAX_FETCHES) throw std::length_error("a probe has too many fetches");
  ProbePlan plan{.fetch_count = static_cast<uint32_t>(probe.fetches.size()),
                 .wants_stack = probe.wants_stack};
  std::ranges::transform(probe.fetches, plan.fetches, &Fetch::plan);
  bpf_.set_plan(id, plan);
  probes_[id] = std::move(probe);
}

Uprobes& Session::uprobes(const ElfModule& module, std::span<const ProbeSite> sites,
                          const std::string& program) {
  return uprobes_.emplace_back(target_.process(), module, bpf_.program(program), sites);
}

ThreadId Session::thread_of(const Sample& sample) {
  // Under thread churn, later threads are told apart by name alone, so that memory stays bounded.
  constexpr ThreadId max_threads = 2000;
  Thread thread{outer_thread_id(sample), std::string(sample.thread_name)};
  if (last_thread_ >= max_threads) thread.tid = 0;
  if (last_thread_ >= 2 * max_threads) return 0;
  const ThreadId id = profile_.intern(thread);
  last_thread_ = std::max(last_thread_, id);
  return id;
}

void Session::note(const std::string& text) {
  if (std::ranges::count(profile_.info.notes, text) == 0) profile_.info.notes.push_back(text);
}

void Session::start(Recorder& recorder) {
  recorder_ = &recorder;
  ask_for_prompt_wake_ups();
  recorder.start();
  profile_start_ns_ = monotonic_ns();
  profile_.info.start_unix_ns = clock_ns(CLOCK_REALTIME);
  own_count_ = recorder.own_count().value_or(OwnCount());
  first_own_count_ = own_count_.value;
}

void Session::deliver(Bytes record) {
  const auto kind = load<uint32_t>(record, 0);
  if (kind == RECORD_STACK_PAGE && record.size() == sizeof(StackPageRecord)) {
    walker_.keep(*reinterpret_cast<const StackPageRecord*>(record.data()));
  }
  const auto header = load<SampleRecord>(record, 0);
  if (kind != RECORD_SAMPLE || !header || header->probe >= probes_.size()) return;
  const size_t word_count = header->value_count + header->data_words + header->frame_count;
  if (record.size() != sizeof(SampleRecord) + 8 * word_count) return;

  const std::span words(reinterpret_cast<const uint64_t*>(record.data() + sizeof(SampleRecord)), word_count);
  Sample sample{
      .time_ns = header->time_ns,
      .probe = header->probe,
      .cpu = header->cpu,
      .collections = header->collections,
      .inner_tid = header->inner_tid,
      .thread_name = {header->thread_name, strnlen(header->thread_name, sizeof header->thread_name)},
      .values = words.first(header->value_count),
      .data = record.subspan(sizeof(SampleRecord) + 8 * header->value_count, 8 * header->data_words),
      .frames = words.last(header->frame_count),
      .walk_end = static_cast<WalkEnd>(header->walk_end)};
  if (sample.walk_end == WALK_NEEDS_RULE) {
    frames_.assign(sample.frames.begin(), sample.frames.end());
    sample.walk_end = walker_.finish(*header, frames_);
    sample.frames = frames_;
  } else if (sample.walk_end == WALK_LEFT_TO_READER) {
    sample.walk_end = walker_.walk_in(*header, frames_);
    sample.frames = frames_;
    sample.walked_ns = monotonic_ns();
  }
  if (const uint32_t round = walker_.witnesses().round(); std::exchange(witness_round_, round) != round) {
    code_.clear();
    stacks_.clear();
  }
  static const bool is_blind = is_withheld("samples");
  if (!is_blind) probes_[sample.probe].on_sample(sample);
}

// Returns whether the ring buffer is empty.
bool Session::drain(uint64_t time_limit_ns) {
  const uint64_t end_ns = monotonic_ns() + time_limit_ns;
  bool in_time = true;
  bpf_.drain([&](Bytes record) {
    deliver(record);
    return in_time = monotonic_ns() < end_ns;
  });
  if (in_time) code_.expire_idle(monotonic_ns());
  return in_time;
}

PauseReason Session::run_until(uint64_t deadline_ns, std::span<const int> descriptors) {
  std::vector<pollfd> waits = {{wake_ups_.get(), POLLIN}, {target_.process().pidfd().get(), POLLIN}};
  for (const int descriptor : descriptors) waits.push_back({descriptor, POLLIN});
  while (true) {
    // Set before draining, so that a record sent just after the drain still wakes us.
    bpf_.ring_state().reader_asleep = 1;
    const bool caught_up = drain(drain_slice_ns);
    const uint64_t recorder_ns = recorder_->on_wake_up(monotonic_ns());
    const uint64_t now_ns = monotonic_ns();
    if (recorder_->is_done()) return PauseReason::RecorderDone;
    if (now_ns >= next_watch_ns_) {
      if (target_.process().memory_is_gone()) return PauseReason::TargetGone;
      watch_target();
      next_watch_ns_ = now_ns + watch_period_ns;
    }

    const uint64_t wake_ns = std::min({deadline_ns, recorder_ns, now_ns + drain_period_ns});
    const timespec timeout{.tv_nsec =
                               caught_up && wake_ns > now_ns ? static_cast<long>(wake_ns - now_ns) : 0};
    ppoll(waits.data(), waits.size(), &timeout, nullptr);
    if (waits[1].revents) return PauseReason::TargetGone;
    if (std::any_of(waits.begin() + 2, waits.end(), [](const pollfd& wait) { return wait.revents != 0; })) {
      return PauseReason::Descriptor;
    }
    if (monotonic_ns() >= deadline_ns) return PauseReason::Deadline;
    epoll_event event{};
    if (waits[0].revents) epoll_wait(wake_ups_.get(), &event, 1, 0);
  }
}

// The kernel takes a probe out when the thread that it was tied to exits.
void Session::watch_target() {
  for (Uprobes& probes : uprobes_) {
    if (probes.are_in_place()) continue;
    probes.detach();
    probes.attach();
    note(fmt::format(
        "the kernel took probes out and they were put back, so up to {} ms may be missing each time",
        watch_period_ns / ns_per_ms));
  }
  // Once the target has exited, it cannot be asked.
  if (!recorder_->has_result(profile_) && !has_had_result_) update_own_count();
}

void Session::update_own_count() {
  if (const auto count = recorder_->own_count(); count && count->value > own_count_.value)
    own_count_ = *count;
}

Error Session::why_empty() const {
  const uint64_t growth = own_count_.value - first_own_count_;
  if (growth <= own_count_.slack || recorder_->has_seen_samples()) return recorder_->why_empty();
  const pid_t pid = target_.process().pid();
  return Error(
      fmt::format("by its own count process {} had {} {} while it was recorded, but {}", pid, growth,
                  own_count_.unit, lost_samples() > 0 ? "the samples were lost" : "clrprobe saw none"),
      fmt::format("report it with the output of `clrprobe doctor -p {}`", pid));
}

bool Session::deliver_waiting_samples() {
  return drain(ns_per_second);
}

void Session::stop() {
  update_own_count();
  recorder_->stop();
  stop_ns_ = monotonic_ns();
  drain(last_drain_ns);
}

Profile Session::take_profile() {
  if (stop_ns_ == 0) drain(drain_period_ns);
  recorder_->complete_profile();
  has_had_result_ |= recorder_->has_result(profile_);
  for (const std::string& warning : target_.symbolizer().warnings()) note(warning);
  const uint64_t end_ns = stop_ns_ ? stop_ns_ : monotonic_ns();
  const uint64_t losses = lost_samples();
  profile_.info.duration_ns = end_ns - std::exchange(profile_start_ns_, end_ns);
  profile_.info.quality.lost_samples += losses - std::exchange(reported_losses_, losses);

  Profile taken = std::exchange(profile_, Profile());
  profile_.info = taken.info;
  profile_.info.start_unix_ns += taken.info.duration_ns;
  profile_.info.quality = {};
  code_.clear();
  stacks_.clear();
  types_.clear();
  last_thread_ = 0;
  return taken;
}

}  // namespace clrprobe
