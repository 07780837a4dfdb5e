#pragma once

#include <map>
#include <optional>

#include "profile/profile.h"
#include "record/waits/pool_queue.h"
#include "symbols/target.h"

namespace clrprobe {

// Nothing for what could never be read.
struct Gauges {
  uint64_t cpu_ns = 0;
  std::optional<GenerationSizes> heap;
  std::optional<uint64_t> pool_queue;
};

// How one target stands, between two intervals too.
struct Meters {
  pid_t pid = 0;
  Gauges gauges;
  std::map<ProfileKind, Amount> totals;  // These three: since it was attached.
  uint64_t lost_samples = 0;
  uint64_t cost_ns = 0;
};

// Reads from outside, at no cost to the target.
class GaugeReader {
 public:
  explicit GaugeReader(const Target& target);
  GaugeReader(const GaugeReader&) = delete;
  GaugeReader& operator=(const GaugeReader&) = delete;

  // One that a collection gets in the way of keeps its last value.
  const Gauges& read();

 private:
  const Target& target_;
  std::optional<GcState> gc_;
  std::optional<PoolQueue> queue_;
  Gauges last_;
  uint64_t next_ns_ = 0;
  uint64_t cpu_ns_when_read_ = 0;  // Nothing changes in a process that does not run.
};

}  // namespace clrprobe
