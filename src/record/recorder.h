#pragma once

#include <cstdint>
#include <limits>

#include <optional>
#include <string_view>
#include "base/error.h"
#include "profile/profile.h"

namespace clrprobe {

// A running total that the target keeps by itself, of what a recorder records.
struct OwnCount {
  uint64_t value = 0;
  uint64_t slack = 0;  // It may grow by this much without a sample.
  std::string_view unit;
};

// One kind of recording. It defines its probes on a Session, which then drives it.
class Recorder {
 public:
  static constexpr uint64_t never = std::numeric_limits<uint64_t>::max();

  virtual ~Recorder() = default;

  // Attaches the probes.
  virtual void start() = 0;
  // Detaches them. Samples still in the ring buffer are delivered afterwards.
  virtual void stop() = 0;
  // Called after every batch of samples, and at the latest at the time that it last returned.
  virtual uint64_t on_wake_up(uint64_t /*now_ns*/) { return never; }
  // Ends the recording early, with a whole report.
  virtual bool is_done() const { return false; }
  // Called before the profile is handed over. Its frame and stack ids mean nothing afterwards.
  virtual void complete_profile() {}
  virtual bool has_result(const Profile& profile) const { return !profile.samples().empty(); }
  // An empty result is believed only if this stood still. Nothing where there is no such total.
  virtual std::optional<OwnCount> own_count() { return std::nullopt; }
  // Whether the probes saw anything at all, even if it was not what was asked for.
  virtual bool has_seen_samples() const { return false; }

  // The cause of an empty result and the next step, with ExitStatus::NothingRecorded.
  virtual Error why_empty() const = 0;
};

}  // namespace clrprobe
