#pragma once

#include "base/memory.h"
#include "bpf/shared.h"
#include "stacks/logical/async_code.h"

namespace clrprobe {

// Follows chains that stand still, as BPF does those of running code: of sleeping threads and pending awaits.
class ChainReader {
 public:
  ChainReader(const Memory& memory, Symbolizer& symbolizer, AsyncCode& code)
      : memory_(memory), symbolizer_(symbolizer), code_(code) {}

  // `positions` are those of a stack's frames, from the leaf up.
  Chain of_stack(std::span<const WalkPosition> positions, uint64_t stack_top);
  Chain from(uint64_t object);

  // Where a continuation will go on; 0 for one of the runtime's own.
  uint64_t resume_address(const Hop& continuation) const;
  bool is_of_request_loop(const Hop& continuation);
  // Looks for the HttpProtocol in it, and teaches BPF. Returns whether that was news.
  bool learn_request_loop(const Hop& continuation);

  const Memory& memory() const { return memory_; }
  std::optional<HopRule> rule_of(uint64_t key, bool is_continuation);

 private:
  const Memory& memory_;
  Symbolizer& symbolizer_;
  AsyncCode& code_;
  std::unordered_map<uint64_t, bool> is_of_loop_;  // These two: by ResumeInfo.
  std::unordered_map<uint64_t, HopRule> loop_rules_;
};

inline bool is_continuation(const Hop& hop) {
  return hop.detour == NO_FIELD;
}

inline std::span<const Hop> hops_of(const Chain& chain) {
  return {chain.hops, std::min<size_t>(chain.hop_count, MAX_HOPS)};
}

}  // namespace clrprobe
