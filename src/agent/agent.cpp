#include "agent/agent.h"

#include <malloc.h>
#include <algorithm>

#include "agent/agent_kinds.h"
#include "kernel/kernel_support.h"

namespace clrprobe {
namespace {

constexpr uint64_t scan_period_ns = 30 * ns_per_second;
constexpr uint64_t metrics_period_ns = 5 * ns_per_second;
constexpr uint64_t encoder_poll_ns = 10 * ns_per_ms;
// Budgets keep out the bursts for which the other commands need more.
constexpr size_t agent_ring_bytes = 8 << 20;

EngineOptions continuous_engine_for(const AgentOptions& options) {
  return {.kinds = agent_kinds(options.kinds, options.budget, options.hertz),
          .max_targets = options.watch.max_processes,
          .ring_bytes = agent_ring_bytes,
          .finds_descendants = true,
          .is_continuous = true};
}

}  // namespace

Agent::Agent(AgentOptions options)
    : options_(std::move(options)),
      publisher_(options_.store, options_.push, options_.listen ? &board_ : nullptr, options_.interval_ns),
      engine_(continuous_engine_for(options_)),
      watchlist_(options_.watch, engine_) {
  refresh_metrics();
  if (options_.listen) server_.emplace(*options_.listen, Routes(board_, watchdog_, options_.kinds));
  require_kernel_support();
  // Before the scan, so that none falls between the two.
  engine_.follow_everyone();
  watchlist_.scan();
  notify(watchlist_.targets().empty() ? "watching for .NET processes; none that is wanted runs yet"
                                      : "watching for .NET processes");
  scan_ns_ = monotonic_ns() + scan_period_ns;
  interval_end_ns_ = next_interval_ns();
}

// At a multiple of its length by the wall clock, so that the files of all nodes line up.
uint64_t Agent::next_interval_ns() const {
  const uint64_t length_ns = options_.interval_ns;
  const uint64_t left_ns = length_ns - clock_ns(CLOCK_REALTIME) % length_ns;
  return monotonic_ns() + left_ns + (left_ns < length_ns / 20 ? length_ns : 0);
}

void Agent::advance(uint64_t deadline_ns, int descriptor) {
  uint64_t wake_ns =
      std::min({deadline_ns, interval_end_ns_, metrics_ns_, scan_ns_, monotonic_ns() + ns_per_second});
  if (!overdue_.empty()) wake_ns = publisher_.is_behind() ? monotonic_ns() + encoder_poll_ns : 0;
  handle(engine_.run_until(wake_ns, {&descriptor, 1}));
  watchdog_.note_progress();

  const uint64_t now_ns = monotonic_ns();
  if (!overdue_.empty()) return take_one_interval();
  // What is left before the end joins this interval.
  if (now_ns >= interval_end_ns_ && deadline_ns > now_ns + options_.interval_ns / 20) return begin_interval();
  if (now_ns >= interval_end_ns_) interval_end_ns_ = Recorder::never;
  if (now_ns >= metrics_ns_) refresh_metrics();
  if (now_ns >= scan_ns_) {
    watchlist_.scan();
    // What the processes that have ended were using.
    malloc_trim(0);
    scan_ns_ = now_ns + scan_period_ns;
  }
}

void Agent::handle(std::vector<EngineEvent> events) {
  const auto ends = std::stable_partition(events.begin(), events.end(), [](const EngineEvent& each) {
    return each.type != EngineEvent::Type::Ended;
  });
  for (auto event = events.begin(); event != events.end(); ++event) {
    // Their labels are complete by now, and go with their last events.
    if (event == ends) publish(engine_.take_ended());
    if (event >= ends) metrics_.erase(event->pid);
    if (event->type != EngineEvent::Type::Descendant)
      metrics_ns_ = std::min(metrics_ns_, monotonic_ns() + ns_per_second);
    watchlist_.handle(*event);
  }
}

void Agent::publish(std::vector<Recorded> recorded) {
  for (Recorded& each : recorded) {
    const ProfileInfo& info = each.profile.info;
    const auto target = watchlist_.targets().find(static_cast<pid_t>(info.pid));
    if (target == watchlist_.targets().end() || !options_.kinds.contains(info.kind)) continue;
    lost_samples_ += info.quality.lost_samples;
    publisher_.publish(std::move(each.profile), target->second);
  }
}

void Agent::begin_interval() {
  for (const auto& [pid, labels] : watchlist_.targets()) overdue_.push_back(pid);
  board_.expire(clock_ns(CLOCK_REALTIME) - options_.interval_ns * 3 / 2);
  interval_end_ns_ = next_interval_ns();
  metrics_ns_ = 0;
}

void Agent::take_one_interval() {
  if (publisher_.is_behind()) return;
  publish(engine_.take_interval_of(overdue_.front()));
  overdue_.pop_front();
}

void Agent::refresh_metrics() {
  metrics_ns_ = monotonic_ns() + metrics_period_ns;
  if (!options_.listen) return;
  for (const auto& target : watchlist_.targets()) {
    error_of([&] {
      auto meters = engine_.read_meters(target.first);
      if (!meters) return;
      TargetMetrics& known = metrics_[target.first];
      keep_counters_rising(*meters, known.meters);
      known = {target.second, *std::move(meters)};
    });
  }
  error_of([this] {
    board_.set_metrics(metrics_text(
        metrics_, {watchlist_.counts(), publisher_.counts(), lost_samples_, engine_.kernel_bytes()}));
  });
}

void Agent::stop() {
  handle(engine_.stop());
  watchdog_.note_progress();
  publisher_.close();
}

uint64_t Agent::dropped_profiles() const {
  uint64_t sum = 0;
  for (const auto& [name, counts] : publisher_.counts()) sum += counts.dropped;
  return sum;
}

}  // namespace clrprobe
