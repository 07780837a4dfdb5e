#pragma once

#include <cstdint>
#include <limits>

#include <functional>
#include <memory>
#include <optional>
#include <string_view>
#include <vector>
#include "base/clock.h"
#include "base/error.h"
#include "bpf/shared.h"
#include "profile/profile.h"

namespace clrprobe {

// Often enough to name what was sampled before its memory is reused, and for output that feels live.
inline constexpr uint64_t drain_period_ns = 20 * ns_per_ms;

// A running total that the target keeps by itself, of what a recorder records.
struct OwnCount {
  uint64_t value = 0;
  uint64_t slack = 0;  // It may grow by this much without a sample.
  std::string_view unit;
};

// One kind of recording of one process. It defines its probes on a Channel, and adds its samples there.
class Recorder {
 public:
  static constexpr uint64_t never = std::numeric_limits<uint64_t>::max();

  virtual ~Recorder() = default;

  // Attaches the probes.
  virtual void start() = 0;
  // Detaches them. Samples still in the ring buffer are delivered afterwards.
  virtual void stop() = 0;
  // For one that goes on to look at its target, when all that end with it have stopped. Its channel stays
  // open.
  virtual bool has_epilogue() const { return false; }
  virtual void run_epilogue() {}

  // Called after each batch of its samples, at the time that it last returned, and after patience_ns().
  // An Error from any method ends this recorder alone, and what it has recorded is kept.
  virtual uint64_t on_wake_up(uint64_t /*now_ns*/) { return never; }
  // How long its samples may wait in the ring buffer.
  virtual uint64_t patience_ns() const { return drain_period_ns; }

  // At an interval's end: the first, then the waiting samples are delivered, then the second.
  virtual void prepare_interval() {}
  virtual void complete_interval() {}
  // After that, of one that records two things at once.
  virtual std::optional<std::pair<ProfileKind, Samples>> take_second_profile() { return std::nullopt; }
  // Between two intervals, when the table has begun afresh: ids mean nothing unless they are copied.
  virtual void copy_ids(KeyCopier& /*copy*/) {}

  // Of this interval, while it lasts.
  virtual Amount total_so_far(const Samples& samples) const { return total_of(samples); }
  virtual bool has_result(const Samples& samples) const { return !samples.empty(); }
  // An empty result is believed only if this stood still. Nothing where there is no such total.
  virtual std::optional<OwnCount> own_count() { return std::nullopt; }
  // Whether the probes saw anything at all, even if it was not what was asked for.
  virtual bool has_seen_samples() const { return false; }

  // The cause of an empty result and the next step, with ExitStatus::NothingRecorded.
  virtual Error why_empty() const = 0;
};

class Channel;

// For a kind whose samples can come microseconds apart.
inline constexpr size_t ring_bytes_for_bursts = 32 << 20;

// What the engine needs to know of a kind of recording before it has any target.
struct Kind {
  ChannelId channel = CHANNEL_EVENTS;
  ProfileKind profile = ProfileKind::Events;
  std::vector<std::string> programs;  // By their names under bpf/.
  // Until user space has learnt a stack, each sample of it carries whole pages, and a burst of them must fit.
  size_t ring_bytes = 8 << 20;
  uint32_t plans_per_target = 1;
  bool needs_runtime = true;
  bool wants_logical_stacks = false;
  // It stops by itself after this many, and its profile is of the time until then.
  uint64_t max_samples = std::numeric_limits<uint64_t>::max();
  std::function<std::unique_ptr<Recorder>(Channel&)> make_recorder;
};

// For Kind::make_recorder: makes a T of the channel and copies of these arguments.
template <typename T, typename... Arguments>
auto recorder_maker(Arguments... arguments) {
  return [=](Channel& channel) -> std::unique_ptr<Recorder> {
    return std::make_unique<T>(channel, arguments...);
  };
}

}  // namespace clrprobe
