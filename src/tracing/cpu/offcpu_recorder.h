#pragma once

#include <optional>
#include <unordered_map>

#include "tracing/cpu/mixed_stacks.h"
#include "tracing/cpu/wait_probes.h"

namespace clrprobe {

struct OffCpuOptions {
  std::optional<double> budget;  // A fraction of one core. Without it every wait is taken.
  bool shows_idle = false;
  StackView view = StackView::Time;
};

// Time blocked, by stack.
class OffCpuRecorder : public Recorder {
 public:
  OffCpuRecorder(Target& target, const OffCpuOptions& options);

  Session& session() { return session_; }

  void start() override;
  void stop() override;
  uint64_t on_wake_up(uint64_t now_ns) override;
  void complete_profile() override;
  Error why_empty() const override;

 private:
  struct OpenWait {
    uint64_t since_ns = 0;
    uint64_t counted_until_ns = 0;
    uint64_t walked_ns = 0;
    uint64_t weight = 0;
    SampleKey key;
    // In place of the key, for a wait that began in an earlier profile.
    std::vector<Frame> carried_frames;
    Thread carried_thread;
  };

  void begin_wait(const Sample& sample);
  void end_wait(const Sample& sample);
  void count(OpenWait& wait, uint64_t until_ns);
  void carry_over(OpenWait& wait);
  void hide_idle_stacks();
  void adjust_stride(uint64_t now_ns);

  OffCpuOptions options_;
  Session session_;
  MixedStacks stacks_;
  volatile OffCpuControl& control_;
  std::optional<WaitProbes> probes_;
  std::unordered_map<uint32_t, OpenWait> waits_;  // By inner thread id.
  uint64_t stop_ns_ = 0;
  uint64_t adjusted_ns_ = 0;
  uint64_t waits_at_adjustment_ = 0;
  uint64_t next_search_ns_ = 0;
  uint64_t searched_ns_ = 0;
  uint64_t passed_over_ns_ = 0;  // When the stride was last above 1.
};

}  // namespace clrprobe
