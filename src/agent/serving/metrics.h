#pragma once

#include <map>
#include <string>

#include "agent/outputs/outbox.h"
#include "agent/watchlist.h"

namespace clrprobe {

struct TargetMetrics {
  Labels labels;
  Meters meters;
};

struct AgentMetrics {
  WatchCounts watched;
  std::map<std::string, OutboxCounts> outputs;
  uint64_t lost_samples = 0;
  uint64_t kernel_bytes = 0;
};

// An estimate may be revised downwards, which Prometheus would take for a restart.
void keep_counters_rising(Meters& meters, const Meters& earlier);

// Prometheus's text format.
std::string metrics_text(const std::map<pid_t, TargetMetrics>& targets, const AgentMetrics& agent);

}  // namespace clrprobe
