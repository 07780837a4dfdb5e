#pragma once

#include <optional>

#include "record/cpu/mixed_stacks.h"
#include "record/waits/wait_ledger.h"

namespace clrprobe {

struct OffCpuOptions {
  std::optional<double> budget;  // A fraction of one core. Without it every wait is taken.
  bool shows_idle = false;
  StackView view = StackView::Time;
};

// Time blocked, by stack.
class OffCpuRecorder : public Recorder {
 public:
  OffCpuRecorder(Channel& channel, const OffCpuOptions& options);

  void start() override;
  void stop() override;
  uint64_t on_wake_up(uint64_t now_ns) override;
  void prepare_interval() override { ledger_.prepare_interval(); }
  void complete_interval() override;
  void copy_ids(KeyCopier& copy) override;
  Error why_empty() const override;

 private:
  void hide_idle_stacks();
  void adjust_stride(uint64_t now_ns);

  OffCpuOptions options_;
  Channel& channel_;
  MixedStacks stacks_;
  volatile OffCpuControl& control_;
  WaitLedger ledger_;
  std::shared_ptr<void> tracepoint_;
  uint64_t adjusted_ns_ = 0;
  uint64_t waits_at_adjustment_ = 0;
  uint64_t next_search_ns_ = 0;
  uint64_t searched_ns_ = 0;
  uint64_t passed_over_ = 0;
  uint64_t passed_over_ns_ = 0;  // When that count was last seen to grow.
};

Kind offcpu_kind(const OffCpuOptions& options);

// For doctor.
std::string check_offcpu();

}  // namespace clrprobe
