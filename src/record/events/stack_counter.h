#pragma once

#include "record/events/bcc_pattern.h"
#include "record/recorder.h"

namespace clrprobe {

struct StackCountOptions {
  std::optional<int64_t> cpu;
  bool enable_events = false;
  bool with_addresses = false;
  bool with_offsets = false;
  std::function<void(size_t functions)> on_matched;  // Once for each process.
};

// Counts the stacks that reach what a BCC pattern names. A sample's thread has only a name.
// The pattern must outlive the kind.
Kind stack_count_kind(const BccPattern& pattern, const StackCountOptions& options);

}  // namespace clrprobe
