#include "stacks/rule_table.h"

#include <algorithm>
#include <atomic>

namespace clrprobe {

RuleEntry* RuleTable::entry_of(uint32_t target, uint64_t frame) const {
  for (RuleEntry& entry : sets_[rule_set_index(target, frame)].ways) {
    if (entry.frame == frame && entry.target == target) return &entry;
  }
  return nullptr;
}

void RuleTable::add(const RuleEntry& rule) {
  auto& ways = sets_[rule_set_index(rule.target, rule.frame)].ways;
  RuleEntry* entry = entry_of(rule.target, rule.frame);
  if (!entry) entry = std::ranges::find(ways, 0U, &RuleEntry::frame);
  if (entry == std::end(ways)) entry = &ways[next_eviction_++ % RULE_WAYS];

  std::atomic_ref(entry->frame).store(0);
  *entry = {0, rule.target, rule.witness, rule.rule};
  std::atomic_ref(entry->frame).store(rule.frame);
}

void RuleTable::remove(uint32_t target, uint64_t frame) {
  if (RuleEntry* entry = entry_of(target, frame)) std::atomic_ref(entry->frame).store(0);
}

template <typename Test>
void RuleTable::remove_if(Test test) {
  for (RuleSet& set : sets_) {
    for (RuleEntry& entry : set.ways) {
      if (entry.frame != 0 && test(entry)) std::atomic_ref(entry.frame).store(0);
    }
  }
}

void RuleTable::remove_target(uint32_t target) {
  remove_if([target](const RuleEntry& entry) { return entry.target == target; });
}

void RuleTable::remove_witnessed() {
  remove_if([](const RuleEntry& entry) { return entry.witness != 0; });
}

}  // namespace clrprobe
