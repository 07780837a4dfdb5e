#pragma once

#include "heap/statics.h"
#include "runtime/naming/object_reader.h"

namespace clrprobe {

// The work items that wait for a thread of the pool, as ThreadPool.PendingWorkItemCount counts them.
class PoolQueue {
 public:
  PoolQueue(ManagedState& state, const RuntimeAnchors& anchors, const GcState& gc)
      : state_(state), anchors_(anchors), gc_(gc), objects_(state) {}

  // Nothing if a collection got in the way, or the program has yet to use the pool.
  std::optional<uint64_t> length();

 private:
  bool find_statics();
  uint64_t length_of_concurrent(uint64_t queue);

  ManagedState& state_;
  RuntimeAnchors anchors_;
  const GcState& gc_;
  ObjectReader objects_;
  std::optional<Statics> statics_;
  uint64_t ends_type_ = 0;
  Quota searches_{4, 4 * ns_per_second};
  size_t segments_left_ = 0;
};

}  // namespace clrprobe
