#pragma once

#include <optional>
#include <span>
#include <unordered_map>
#include <vector>

#include "base/memory.h"
#include "bpf/shared.h"
#include "symbols/symbolizer.h"

namespace clrprobe {

inline CodeAddress code_address_of(uint64_t frame) {
  return {frame & ~FRAME_INTERRUPTED, (frame & FRAME_INTERRUPTED) == 0};
}

// Finishes the walks that BPF could not, from the stack pages that it sent, and teaches it the rules.
class StackWalker {
 public:
  StackWalker(const Memory& memory, Symbolizer& symbolizer, std::span<RuleSet> rules)
      : memory_(memory), symbolizer_(symbolizer), rules_(rules) {}

  void keep(const StackPageRecord& page);
  // `frames` ends with the frame at which BPF stopped, and gets the rest.
  WalkEnd finish(const SampleRecord& sample, std::vector<uint64_t>& frames);
  // The whole walk of a blocked thread, from the stack as it is now.
  WalkEnd walk_in(SampleRecord sample, std::vector<uint64_t>& frames);
  // For code that may have been replaced.
  void forget(uint64_t frame);

 private:
  std::optional<Rule> learn(std::span<const uint64_t> frames, uint64_t bytes_to_top);
  std::optional<UnwindRule> guess(std::span<const uint64_t> frames, uint64_t bytes_to_top);
  void teach(uint64_t frame, Rule rule);

  const Memory& memory_;
  Symbolizer& symbolizer_;
  std::span<RuleSet> rules_;
  std::unordered_map<uint32_t, std::vector<StackPageRecord>> pages_by_workspace_;
  uint32_t next_eviction_ = 0;
};

}  // namespace clrprobe
