#pragma once

#include <functional>
#include <optional>
#include <unordered_map>
#include "record/session.h"

namespace clrprobe {

// What a recorder makes of the begin of a wait.
struct WaitCause {
  StackId stack = empty_stack;
  bool is_new = true;  // False if it only goes on with a wait that was counted.
};

// Puts the waits of bpf/waits.h into the session's profile. A wait that has not ended is charged only as far
// as its thread's state bears it out.
class WaitLedger {
 public:
  struct Terms {
    WaitKind kind = WAIT_OFF_CPU;
    // Nothing for a wait that is not of the kind recorded.
    std::function<std::optional<WaitCause>(const Sample&)> cause_of;
    // In this sleep a wait is of the kind recorded whatever its stack.
    uint32_t certain_sleep = 0;
  };

  // What the session must load, besides the program that begins and ends the waits.
  static BpfOptions bpf_options(std::vector<std::string> programs);
  // Before any other probe is defined.
  WaitLedger(Session& session, Terms terms);

  // Once the probes are in, and before they go.
  void start();
  void stop();
  // Takes in the sleeping threads whose waits were passed over or could not be sent.
  void find_sleepers() { search(false); }
  void confirm_open_waits();
  void complete_profile();
  bool has_open_waits() const { return !open_.empty(); }
  bool has_older_waits() const { return has_older_waits_; }

 private:
  struct OpenWait {
    uint64_t since_ns = 0;
    uint64_t charged_until_ns = 0;
    uint64_t confirmed_until_ns = 0;
    uint64_t walked_ns = 0;
    uint64_t weight = 0;
    bool is_new = true;
    SampleKey key;
    // In place of the key, for a wait that began in an earlier profile.
    std::vector<Frame> carried_frames;
    Thread carried_thread;
  };

  void search(bool takes_older);
  void settle();
  void begin_wait(const Sample& sample);
  void end_wait(const Sample& sample);
  void charge(OpenWait& wait, uint64_t until_ns);
  void carry_over(OpenWait& wait);
  void charge_unsent_waits();
  StackId marker(const char* name);

  Session& session_;
  Terms terms_;
  TaskIterator sleeper_finder_;
  std::unordered_map<uint32_t, OpenWait> open_;  // By inner thread id.
  std::unordered_map<uint64_t, std::optional<StackId>> stacks_by_hash_;
  uint64_t stop_ns_ = Recorder::never;
  bool has_older_waits_ = false;
};

}  // namespace clrprobe
