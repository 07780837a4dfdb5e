#pragma once

#include <map>
#include <optional>
#include <set>

#include "record/calls/breakpoints.h"
#include "record/channel.h"

namespace clrprobe {

struct CallOptions {
  std::vector<std::string> methods;
  std::optional<double> budget;  // A fraction of one core.
  StackView view = StackView::Program;
};

// Calls of managed methods, by stack. A hardware breakpoint on the first instruction changes no byte of the
// code.
class CallRecorder : public Recorder {
 public:
  CallRecorder(Channel& channel, CallOptions options);

  void start() override;
  void stop() override;
  uint64_t on_wake_up(uint64_t now_ns) override;

  void complete_interval() override;
  Error why_empty() const override;

 private:
  void count(const Sample& sample);
  void follow_new_code();
  void note_caveats_of(const MethodEntry& entry);
  void keep_within_budget(uint64_t now_ns);
  bool announce(const std::string& text);
  void warn(const std::string& text);
  void warn_from_now_on(const std::string& text);

  CallOptions options_;
  EntryFinder finder_;
  Channel& channel_;
  Breakpoints breakpoints_;
  const volatile __u64& hits_;
  double hit_ns_ = 0;
  bool is_too_hot_ = false;
  std::map<uint64_t, std::string> transient_names_;  // By start.
  std::set<uint64_t> called_starts_;
  std::set<std::string> warnings_;
  bool is_stopped_ = false;
  double spare_ns_ = 0;
  uint64_t charged_hits_ = 0;
  uint64_t charged_ns_ = 0;
  uint64_t full_hits_ = 0;  // These two: when the spare time was last at its most.
  uint64_t full_ns_ = 0;
  uint64_t looked_ns_ = 0;
  uint64_t look_cost_ns_ = 0;
  uint64_t first_called_ns_ = 0;  // Of the body whose first call is the latest.
};

Kind calls_kind(const CallOptions& options);

// For doctor.
std::string check_breakpoints();

}  // namespace clrprobe
