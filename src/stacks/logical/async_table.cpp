#include "stacks/logical/async_table.h"

#include <algorithm>
#include <atomic>

namespace clrprobe {

AsyncTable::~AsyncTable() {
  for (AsyncSet& set : sets_) {
    for (AsyncEntry& entry : set.ways) {
      if (entry.target == target_) std::atomic_ref(entry.key).store(0);
    }
  }
}

void AsyncTable::add(uint64_t key, const HopRule& rule) {
  put({.key = key, .target = target_, .hop = rule}, false);
}

void AsyncTable::add(uint64_t begin, const Anchor& anchor) {
  for (uint64_t key = anchor_key(begin); key <= anchor_key(begin + anchor.size - 1); ++key)
    put({.key = key, .target = target_, .anchor = anchor}, true);
}

void AsyncTable::put(const AsyncEntry& entry, bool is_anchor) {
  auto& ways = sets_[async_set_index(target_, entry.key)].ways;
  const auto is_same = [&](const AsyncEntry& way) {
    return way.key == entry.key && way.target == target_ &&
           (!is_anchor || way.anchor.begin == entry.anchor.begin);
  };
  if (std::ranges::any_of(ways, is_same)) return;
  AsyncEntry* way = std::ranges::find(ways, 0U, &AsyncEntry::key);
  if (way == std::end(ways)) way = &ways[next_eviction_++ % ASYNC_WAYS];
  AsyncEntry unkeyed = entry;
  unkeyed.key = 0;
  std::atomic_ref(way->key).store(0);
  *way = unkeyed;
  std::atomic_ref(way->key).store(entry.key);
}

}  // namespace clrprobe
