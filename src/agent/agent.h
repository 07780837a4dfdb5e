#pragma once

#include <deque>

#include "agent/outputs/publisher.h"
#include "agent/serving/metrics.h"
#include "agent/serving/server.h"
#include "agent/watchlist.h"

namespace clrprobe {

struct AgentOptions {
  WatchOptions watch;
  std::set<ProfileKind> kinds;
  std::optional<double> budget;  // For each target, as a share of one core.
  uint64_t hertz = 0;
  uint64_t interval_ns = 0;
  std::optional<StoreOptions> store;
  std::optional<PushOptions> push;
  std::optional<ListenOptions> listen;
};

// Records every chosen process, interval after interval. Its threads inherit the caller's signal mask.
class Agent {
 public:
  explicit Agent(AgentOptions options);

  // Works for a moment, or until the descriptor is readable.
  void advance(uint64_t deadline_ns, int descriptor);
  // Takes the probes out, and delivers the last interval.
  void stop();

  uint64_t attached_processes() const { return watchlist_.counts().attached; }
  uint64_t dropped_profiles() const;

 private:
  void handle(std::vector<EngineEvent> events);
  void publish(std::vector<Recorded> recorded);
  void begin_interval();
  uint64_t next_interval_ns() const;
  void take_one_interval();
  void refresh_metrics();

  AgentOptions options_;
  Watchdog watchdog_;
  Board board_;
  Publisher publisher_;
  std::optional<Server> server_;
  Engine engine_;
  Watchlist watchlist_;

  std::deque<pid_t> overdue_;  // Their intervals are taken one by one, so that the others are still tended.
  std::map<pid_t, TargetMetrics> metrics_;
  uint64_t lost_samples_ = 0;
  uint64_t interval_end_ns_ = 0;
  uint64_t scan_ns_ = 0;
  uint64_t metrics_ns_ = 0;
};

}  // namespace clrprobe
