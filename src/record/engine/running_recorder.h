#pragma once

#include <functional>
#include <memory>
#include <optional>
#include "record/channel.h"

namespace clrprobe {

// Runs the action, and gives the error that it threw, if any.
std::optional<Error> error_of(const std::function<void()>& action);

// What one recorder recorded in one interval.
struct Recorded {
  Profile profile;
  bool has_result = false;
  std::vector<std::string> warnings;  // Of missing names; they are among the notes too.
  ChannelId channel = CHANNEL_EVENTS;
};

// Drives a recorder through its life. An error stops it, and is kept here instead of being thrown.
class RunningRecorder {
 public:
  RunningRecorder(const Channel::Parts& parts, const Kind& kind);

  ChannelId channel() const { return channel_.id(); }
  bool has_started() const { return start_unix_ns_ != 0; }
  bool is_running() const { return has_started() && stop_ns_ == 0; }
  // Whether it has an interval to give.
  bool has_interval() const { return has_started() && !has_given_last_; }
  std::optional<Error> take_failure();

  void start();
  void deliver(const SampleRecord& header, Sample sample);
  void wake_soon() { due_ns_ = 0; }
  // Wakes the recorder if it is due, and returns when it next is.
  uint64_t tend(uint64_t now_ns);
  void watch();
  void stop();

  void run_epilogue();
  void prepare_interval();
  // Leaves the samples with the ids of the process's table.
  void complete_interval(ProfileInfo info, std::vector<Recorded>& all);
  void copy_ids(KeyCopier& copy);

  Quality progress() const;
  ProfileKind kind() const { return kind_; }
  // These two: since the start.
  Amount total() const;
  uint64_t cost_ns() const { return earlier_cost_ns_; }
  // After the last interval, if none had a result: the recorder's reason, or a failure if the target's own
  // count belies it.
  std::optional<Error> why_empty() const;

 private:
  void guarded(const std::function<void()>& action);
  void update_own_count();

  ProfileKind kind_;
  uint64_t samples_left_;
  Channel channel_;
  std::unique_ptr<Recorder> recorder_;
  std::optional<Error> failure_;
  bool has_failed_ = false;

  uint64_t due_ns_ = 0;
  uint64_t latest_ns_ = 0;
  uint64_t start_unix_ns_ = 0;  // These two: of the current interval.
  uint64_t start_ns_ = 0;
  uint64_t stop_ns_ = 0;
  bool has_given_last_ = false;

  Amount earlier_total_;  // These two: of the intervals that are complete.
  uint64_t earlier_cost_ns_ = 0;

  uint64_t first_own_count_ = 0;
  OwnCount own_count_;
  bool has_had_result_ = false;
};

}  // namespace clrprobe
