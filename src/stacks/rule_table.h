#pragma once

#include <span>
#include "bpf/shared.h"

namespace clrprobe {

// The unwind rules that BPF walks by, of all targets. A new one may push another out, which is then learnt
// again.
class RuleTable {
 public:
  explicit RuleTable(std::span<RuleSet> sets) : sets_(sets) {}

  const RuleEntry* find(uint32_t target, uint64_t frame) const { return entry_of(target, frame); }
  void add(const RuleEntry& rule);
  void remove(uint32_t target, uint64_t frame);
  void remove_target(uint32_t target);
  // For when the ids of witnesses have come round.
  void remove_witnessed();

 private:
  RuleEntry* entry_of(uint32_t target, uint64_t frame) const;
  template <typename Test>
  void remove_if(Test test);

  std::span<RuleSet> sets_;
  uint32_t next_eviction_ = 0;
};

}  // namespace clrprobe
