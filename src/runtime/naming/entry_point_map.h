#pragma once

#include <cstdint>
#include <vector>

#include "runtime/naming/runtime_memory.h"

namespace clrprobe {

// The runtime's hash map from the entry points of a ReadyToRun image to MethodDescs (vm/hash.cpp). It
// holds every method that has been prepared to run, generic instantiations included. It grows by being
// replaced, so an object is good for one look-up.
class EntryPointMap {
 public:
  EntryPointMap(const RuntimeMemory& runtime, uint64_t buckets);

  // 0 if no method starts there.
  uint64_t method_at(uint64_t entry_point) const;
  std::vector<uint64_t> entry_points() const;

 private:
  const RuntimeMemory& runtime_;
  uint64_t first_bucket_;
  uint32_t bucket_count_;
};

}  // namespace clrprobe
