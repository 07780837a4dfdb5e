#pragma once

#include <span>

#include "bpf/shared.h"

namespace clrprobe {

// One target's part of what BPF follows chains by. A new entry may push another out, which is then taught
// again.
class AsyncTable {
 public:
  AsyncTable(std::span<AsyncSet> sets, uint32_t target) : sets_(sets), target_(target) {}
  AsyncTable(const AsyncTable&) = delete;
  AsyncTable& operator=(const AsyncTable&) = delete;
  ~AsyncTable();

  void add(uint64_t key, const HopRule& rule);
  // `begin` is the whole address.
  void add(uint64_t begin, const Anchor& anchor);

 private:
  void put(const AsyncEntry& entry, bool is_anchor);

  std::span<AsyncSet> sets_;
  uint32_t target_;
  uint32_t next_eviction_ = 0;
};

}  // namespace clrprobe
