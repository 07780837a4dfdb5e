#pragma once

#include <unordered_map>

#include "bpf/shared.h"
#include "profile/profile.h"

namespace clrprobe {

// Until the estimate is complete, a stack's objects are kept apart by size, since that decides how they hit.
struct RowKey : SampleKey {
  uint8_t size_class = 0;

  RowKey() = default;
  RowKey(const SampleKey& key, double size) : SampleKey(key) {
    for (const double limit :
         {ALLOCATION_QUANTUM / 16, int{ALLOCATION_QUANTUM}, TICK_BYTES / 3, int{TICK_BYTES}})
      size_class += size >= limit;
  }
  bool operator==(const RowKey&) const = default;
};

using Rows = std::unordered_map<RowKey, Amount, SampleKeyHash>;

}  // namespace clrprobe
