#pragma once

#include <unordered_map>

#include "record/events/bcc_pattern.h"
#include "record/events/event_recorder.h"

namespace clrprobe {

struct StackCountOptions {
  std::optional<int64_t> cpu;
  bool enable_events = false;
  bool with_addresses = false;
  bool with_offsets = false;
  bool is_one_of_many = false;  // Several processes are counted, so each gets less memory.
};

// Counts the stacks that reach what a BCC pattern names, in one process. A sample's thread has only a name.
class StackCounter {
 public:
  StackCounter(Target& target, const BccPattern& pattern, const StackCountOptions& options, bool is_held);

  Session& session() { return session_; }
  Recorder& recorder() { return recorder_; }
  size_t function_count() const { return sites_.count(); }
  Profile take_profile();

 private:
  void count(const Sample& sample, const EventPlan::Probe* event);
  StackId stack_with_addresses(const Sample& sample);
  std::string label(const std::string& name, uint64_t address, uint64_t start) const;

  StackCountOptions options_;
  MatchedSites sites_;
  Session session_;
  EventRecorder recorder_;
  // By address; the first id is that of the plain name, which shows when the code was replaced.
  std::unordered_map<uint64_t, std::pair<FrameId, FrameId>> labels_;
};

}  // namespace clrprobe
