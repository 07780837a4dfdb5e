#pragma once

#include <functional>
#include <optional>
#include <unordered_map>
#include "record/channel.h"

namespace clrprobe {

// What a recorder makes of the begin of a wait.
struct WaitCause {
  StackId stack = empty_stack;
  bool is_new = true;  // False if it only goes on with a wait that was counted.
};

// Puts the waits of bpf/waits.h into a channel. A wait that has not ended is charged only as far
// as its thread's state bears it out.
class WaitLedger {
 public:
  struct Terms {
    // Nothing for a wait that is not of the kind recorded.
    std::function<std::optional<WaitCause>(const Sample&)> cause_of;
    // In this sleep a wait is of the kind recorded whatever its stack.
    uint32_t certain_sleep = 0;
    // In place of Channel::add(), with the time that the charge is for.
    std::function<void(const SampleKey&, const Amount&, uint64_t from_ns, uint64_t until_ns)> add;
  };

  static constexpr const char* program = "find_sleepers";
  // Before any other probe is defined.
  WaitLedger(Channel& channel, Terms terms);
  WaitLedger(const WaitLedger&) = delete;
  WaitLedger& operator=(const WaitLedger&) = delete;
  ~WaitLedger();

  // Once the probes are in, and before they go.
  void start() { search(true); }
  void stop(uint64_t end_ns);
  // For probes that come back: once all has been delivered after stop(), and once they are in again.
  void close_all();
  void resume(uint64_t start_ns);
  // While no probe is in.
  void forget_kernel_waits();
  // Takes in the sleeping threads whose waits were passed over or could not be sent.
  void find_sleepers() { search(false); }
  // Looks at the threads' states. What they show is used once the records sent until then have been
  // delivered.
  void confirm_open_waits();
  void prepare_interval();
  void complete_interval();
  void copy_ids(KeyCopier& copy);
  bool has_open_waits() const { return !open_.empty(); }

 private:
  struct OpenWait {
    uint64_t since_ns = 0;
    uint64_t charged_until_ns = 0;
    uint64_t confirmed_until_ns = 0;
    uint64_t walked_ns = 0;
    uint64_t weight = 0;
    bool is_new = true;
    SampleKey key;
  };

  struct Confirmation {
    uint64_t asked_ns = 0;
    uint64_t answered_ns = 0;
    std::unordered_map<uint32_t, ThreadState::ConfirmedWait> by_thread;
  };

  void search(bool takes_older);
  void apply_confirmation();
  void begin_wait(const Sample& sample);
  void end_wait(const Sample& sample);
  void charge(OpenWait& wait, uint64_t until_ns);

  void charge_unsent_waits();
  std::vector<UnsentWaitsKey> unsent_keys() const;

  Channel& channel_;
  Terms terms_;
  TaskIterator sleeper_finder_;
  std::unordered_map<uint32_t, OpenWait> open_;  // By thread id.
  std::unordered_map<uint64_t, std::optional<StackId>> stacks_by_hash_;
  uint64_t resumed_ns_ = 0;
  uint64_t stop_ns_ = Recorder::never;
  std::optional<Confirmation> confirmation_;
};

}  // namespace clrprobe
