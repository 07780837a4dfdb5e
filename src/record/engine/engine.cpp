#include "record/engine/engine.h"

#include <poll.h>
#include <sched.h>
#include <sys/epoll.h>
#include <sys/syscall.h>
#include <unistd.h>
#include <algorithm>
#include <utility>
#include "profile/merge.h"

namespace clrprobe {
namespace {

// In a storm, signals and the recorders' timers still get their turn.
constexpr uint64_t drain_slice_ns = 2 * ns_per_ms;
constexpr uint64_t interval_drain_ns = ns_per_second;
constexpr uint64_t last_drain_ns = 5 * ns_per_second;
constexpr uint32_t ring_tag = 0;  // In epoll; a pidfd has its target's id.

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

BpfOptions bpf_options_for(const EngineOptions& engine) {
  constexpr uint32_t max_waits_per_channel = 32768;
  BpfOptions bpf{.ring_bytes = engine.ring_bytes, .max_targets = engine.max_targets, .max_plans = 1};
  if (engine.finds_descendants) bpf.programs = Descendants::programs();
  for (const Kind& kind : engine.kinds) {
    bpf.programs.insert(bpf.programs.end(), kind.programs.begin(), kind.programs.end());
    bpf.max_plans += kind.plans_per_target * engine.max_targets;
    bpf.has_chains |= kind.wants_logical_stacks;
    if (engine.ring_bytes == 0) bpf.ring_bytes = std::max(bpf.ring_bytes, kind.ring_bytes);
    if (kind.channel == CHANNEL_OFF_CPU || kind.channel == CHANNEL_LOCKS)
      bpf.max_waiting_threads = max_waits_per_channel;
  }
  // What a kind asks for is its worst case, and many targets come to the average.
  constexpr uint32_t usual_plans_per_target = 40;
  const uint32_t for_many = engine.is_continuous ? usual_plans_per_target * engine.max_targets : 0;
  bpf.max_plans = std::min(bpf.max_plans, std::max<uint32_t>(MAX_PROBES, for_many));
  return bpf;
}

void add_wake_up(const FileDescriptor& epoll, int descriptor, uint32_t events, uint32_t tag) {
  epoll_event event{.events = events, .data = {.u32 = tag}};
  if (epoll_ctl(epoll.get(), EPOLL_CTL_ADD, descriptor, &event) != 0)
    throw system_error("cannot wait for events", errno);
}

}  // namespace

Machinery& Engine::machinery() {
  if (machinery_) return *machinery_;
  wake_ups_ = FileDescriptor(epoll_create1(EPOLL_CLOEXEC));
  Machinery& made = machinery_.emplace(bpf_options_for(options_));
  made.is_continuous = options_.is_continuous;
  // Edge-triggered, so that only BPF's explicit wake-ups end a sleep, not every waiting record.
  add_wake_up(wake_ups_, made.bpf.ring().descriptor(), EPOLLIN | EPOLLET, ring_tag);
  return made;
}

void Engine::add(pid_t pid, TargetOptions options) {
  if (is_target(pid)) return;
  options.needs_system_native = std::ranges::count(options_.kinds, CHANNEL_LOCKS, &Kind::channel) > 0;
  if (const auto error =
          error_of([&] { starting_.push_back({std::make_unique<Target>(pid, std::move(options))}); }))
    report_refusal(pid, false, *error);
}

Descendants& Engine::descendants() {
  if (descendants_) return *descendants_;
  Descendants& made = descendants_.emplace(machinery().bpf);
  add_wake_up(wake_ups_, made.descriptor(), EPOLLIN | EPOLLET, ring_tag);
  return made;
}

void Engine::follow(pid_t pid) {
  descendants().follow(pid);
}

void Engine::follow_everyone() {
  descendants().follow_everyone();
}

Tracee* Engine::tracee_of(pid_t pid) const {
  for (const auto& [id, tracee] : tracees_) {
    if (tracee->target().process().pid() == pid) return tracee.get();
  }
  return nullptr;
}

std::vector<Tracee*> Engine::all_tracees() const {
  std::vector<Tracee*> all;
  all.reserve(tracees_.size());
  for (const auto& [id, tracee] : tracees_) all.push_back(tracee.get());
  return all;
}

bool Engine::is_target(pid_t pid) const {
  return tracee_of(pid) != nullptr || std::ranges::any_of(starting_, [&](const Starting& each) {
           return each.target->process().pid() == pid;
         });
}

void Engine::report_refusal(pid_t pid, bool is_not_dotnet, const Error& error) {
  events_.push_back(
      {.type = EngineEvent::Type::Failed, .pid = pid, .error = error, .is_not_dotnet = is_not_dotnet});
  events_.push_back({.type = EngineEvent::Type::Ended, .pid = pid});
}

// Returns when the next look is due.
uint64_t Engine::attach_ready_targets() {
  uint64_t next_ns = Recorder::never;
  for (auto each = starting_.begin(); each != starting_.end();) {
    std::unique_ptr<Target>& target = each->target;
    const pid_t pid = target->process().pid();
    bool is_ready = false;
    std::optional<Error> error;
    if (monotonic_ns() >= each->due_ns) {
      error = error_of([&] {
        is_ready = target->is_ready();
        each->due_ns = monotonic_ns() + target->rest_ns();
      });
    }
    const bool has_runtime = target->has_runtime();
    if (is_ready) {
      // What keeps the programs from loading is no one target's failure.
      machinery();
      error = error_of([&] { attach(std::move(target)); });
      // Attaching many takes seconds, and the costly probes of the first must not stay in that long.
      tend_tracees(false);
    }
    if (error) report_refusal(pid, !has_runtime && !is_ready, *error);
    if (!error && !is_ready) next_ns = std::min(next_ns, each->due_ns);
    each = error || is_ready ? starting_.erase(each) : std::next(each);
  }
  return next_ns;
}

void Engine::attach(std::unique_ptr<Target> target) {
  ask_for_prompt_wake_ups();
  if (options_.finds_descendants) follow(target->process().pid());
  auto made = std::make_unique<Tracee>(std::move(target), machinery(), options_.kinds);
  add_wake_up(wake_ups_, made->target().process().pidfd().get(), EPOLLIN | EPOLLONESHOT, made->id());
  const uint32_t id = made->id();
  Tracee& tracee = *(tracees_[id] = std::move(made));
  if (tracee.is_running()) {
    events_.push_back(
        {.type = EngineEvent::Type::Started,
         .pid = tracee.target().process().pid(),
         .has_started = true,
         .runtime = tracee.info().runtime,
         .runtime_version = tracee.target().has_runtime() ? tracee.target().runtime().version().text() : "",
         .may_have_run_main = tracee.target().is_new() && tracee.target().has_mapped_main_assembly(),
         .warnings = tracee.warnings(),
         .seen_ns = monotonic_ns()});
  }
  // The stacks of sleeping threads must be read before they wake.
  drain(interval_drain_ns);
}

void Engine::deliver(Bytes record) {
  const auto tracee_with_id = [this](uint32_t id) {
    const auto found = tracees_.find(id);
    return found == tracees_.end() ? nullptr : found->second.get();
  };
  const auto kind = load<uint32_t>(record, 0);
  if (const auto header = load<SampleRecord>(record, 0); kind == RECORD_SAMPLE && header) {
    if (Tracee* tracee = tracee_with_id(target_of_probe(header->probe))) tracee->deliver(*header, record);
  } else if (kind == RECORD_STACK_PAGE && record.size() == sizeof(StackPageRecord)) {
    machinery().walk_tables.keep(*reinterpret_cast<const StackPageRecord*>(record.data()));
  } else if (kind == RECORD_WAKE_UP) {
    if (Tracee* tracee = tracee_with_id(load<WakeUpRecord>(record, 0).value_or(WakeUpRecord()).target))
      tracee->wake_soon();
  }
}

// Returns whether the ring buffer is empty.
bool Engine::drain(uint64_t time_limit_ns) {
  if (!machinery_) return true;
  const uint64_t start_ns = monotonic_ns();
  bool in_time = true;
  machinery_->bpf.ring().drain([&](Bytes record) {
    deliver(record);
    return in_time = monotonic_ns() < start_ns + time_limit_ns;
  });
  if (in_time) machinery().delivered_until_ns = start_ns;
  return in_time;
}

void Engine::report_failures(Tracee& tracee) {
  for (RunningRecorder& recorder : tracee.recorders()) {
    if (auto failure = recorder.take_failure()) {
      events_.push_back({.type = EngineEvent::Type::Failed,
                         .pid = tracee.target().process().pid(),
                         .error = std::move(failure),
                         .has_started = recorder.has_started()});
    }
  }
}

uint64_t Engine::tend_tracees(bool is_caught_up) {
  uint64_t next_ns = Recorder::never;
  std::vector<Tracee*> ending;
  const uint64_t now_ns = monotonic_ns();
  for (const auto& [id, tracee] : tracees_) {
    if (const uint64_t due_ns = tracee->rests_until_ns(now_ns)) {
      next_ns = std::min(next_ns, due_ns);
      continue;
    }
    if (tracee->is_running()) next_ns = std::min(next_ns, tracee->tend(monotonic_ns(), is_caught_up));
    report_failures(*tracee);
    if (!tracee->is_running()) ending.push_back(tracee.get());
  }
  if (!ending.empty()) retire(ending);
  return next_ns;
}

void Engine::retire(const std::vector<Tracee*>& ending) {
  // Makes room for what they send as they stop. Waiting for more would leave probes in beyond their time.
  drain(drain_period_ns);
  for (Tracee* tracee : ending) std::ranges::for_each(tracee->recorders(), &RunningRecorder::stop);
  drain(ending.size() == tracees_.size() ? last_drain_ns : interval_drain_ns);

  for (Tracee* tracee : ending) {
    std::ranges::for_each(tracee->recorders(), &RunningRecorder::run_epilogue);
    std::ranges::move(tracee->complete_interval(), std::back_inserter(of_ended_));
    report_failures(*tracee);
    const Target& target = tracee->target();
    EngineEvent event{.type = EngineEvent::Type::Ended,
                      .pid = target.process().pid(),
                      .has_started = std::ranges::any_of(tracee->recorders(), &RunningRecorder::has_started),
                      .is_gone = tracee->is_gone()};
    if (event.is_gone && !target.process().has_exited())
      event.new_program = target.process().executable_path();
    for (const RunningRecorder& recorder : tracee->recorders()) {
      const auto why = recorder.why_empty();
      if (why && (!event.error || why->status() == ExitStatus::Failure)) event.error = why;
    }
    if (descendants_ && event.is_gone) descendants_->forget(event.pid);
    if (target.has_runtime()) last_ended_runtime_ = target.runtime().module().image();
    events_.push_back(std::move(event));
    tracees_.erase(tracee->id());
  }
}

// Returns whether one of the descriptors is readable.
bool Engine::sleep_until(uint64_t wake_ns, std::span<const int> descriptors) {
  std::vector<pollfd> waits = {{wake_ups_.get(), POLLIN}};
  for (const int descriptor : descriptors) waits.push_back({descriptor, POLLIN});
  const uint64_t now_ns = monotonic_ns();
  const uint64_t patience_ns = options_.is_continuous ? 5 * watch_period_ns : watch_period_ns;
  if (descendants_) wake_ns = std::min(wake_ns, descendants_->due_ns());
  const timespec timeout{.tv_nsec =
                             static_cast<long>(std::clamp(wake_ns, now_ns, now_ns + patience_ns) - now_ns)};
  ppoll(waits.data(), waits.size(), &timeout, nullptr);

  std::array<epoll_event, 16> ready{};
  const int count = waits[0].revents ? epoll_wait(wake_ups_.get(), ready.data(), ready.size(), 0) : 0;
  for (const epoll_event& event : std::span(ready).first(std::max(count, 0))) {
    const uint32_t tag = event.data.u32;
    if (const auto tracee = tracees_.find(tag); tracee != tracees_.end()) tracee->second->note_exit();
  }
  return std::any_of(waits.begin() + 1, waits.end(), [](const pollfd& wait) { return wait.revents != 0; });
}

std::vector<EngineEvent> Engine::run_until(uint64_t deadline_ns, std::span<const int> descriptors) {
  for (bool is_over = false;;) {
    // Before draining, so that a record sent just after the drain still wakes us.
    if (machinery_) machinery_->bpf.expect_wake_up();
    const bool is_caught_up = drain(drain_slice_ns);
    for (const auto& [pid, seen_ns] :
         descendants_ ? descendants_->take_new(monotonic_ns()) : std::vector<Descendants::Found>()) {
      if (!is_target(pid))
        events_.push_back({.type = EngineEvent::Type::Descendant, .pid = pid, .seen_ns = seen_ns});
    }
    const uint64_t look_ns = attach_ready_targets();
    const uint64_t tend_ns = tend_tracees(is_caught_up);
    if (is_over || !events_.empty()) return std::exchange(events_, {});

    const bool is_readable =
        sleep_until(is_caught_up ? std::min({deadline_ns, look_ns, tend_ns}) : 0, descriptors);
    is_over = is_readable || monotonic_ns() >= deadline_ns;
  }
}

std::vector<Recorded> Engine::complete_intervals(const std::vector<Tracee*>& tracees) {
  drain(drain_period_ns);
  for (Tracee* tracee : tracees)
    std::ranges::for_each(tracee->recorders(), &RunningRecorder::prepare_interval);
  drain(drain_period_ns);

  std::vector<Recorded> all;
  for (Tracee* tracee : tracees) std::ranges::move(tracee->complete_interval(), std::back_inserter(all));
  return all;
}

std::vector<Recorded> Engine::take_interval() {
  std::vector<Recorded> all = complete_intervals(all_tracees());
  std::ranges::move(take_ended(), std::back_inserter(all));
  return all;
}

std::vector<Recorded> Engine::take_interval_of(pid_t pid) {
  Tracee* tracee = tracee_of(pid);
  return tracee ? complete_intervals({tracee}) : std::vector<Recorded>();
}

std::optional<Meters> Engine::read_meters(pid_t pid) {
  Tracee* tracee = tracee_of(pid);
  return tracee ? std::optional(tracee->read_meters()) : std::nullopt;
}

std::vector<EngineEvent> Engine::stop() {
  for (const Starting& each : std::exchange(starting_, {}))
    events_.push_back({.type = EngineEvent::Type::Ended, .pid = each.target->process().pid()});
  retire(all_tracees());
  return std::exchange(events_, {});
}

Quality Engine::progress() const {
  Quality sum;
  for (const auto& [id, tracee] : tracees_) {
    for (const RunningRecorder& recorder : tracee->recorders()) sum += recorder.progress();
  }
  return sum;
}

uint64_t Engine::stack_pages() const {
  uint64_t sum = 0;
  for (const auto& [id, tracee] : tracees_) sum += tracee->stack_pages();
  return sum;
}

}  // namespace clrprobe
