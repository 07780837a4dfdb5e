#pragma once

#include <unordered_map>

#include <unordered_set>
#include "heap/object_walker.h"
#include "record/channel.h"
#include "runtime/naming/object_reader.h"

namespace clrprobe {

struct PendingAwait {
  StackId stack = empty_stack;  // With what it awaits as its leaf.
  uint64_t first_seen_ns = 0;
};

// Finds on the heap the async methods that wait for something other than another async method.
class PendingAwaits {
 public:
  PendingAwaits(Channel& channel, LogicalStacks& logical, ManagedState& state, const GcState& gc);

  // Those of the application or of a request.
  std::vector<PendingAwait> look();

 private:
  // An object is the same at the next look only if it cannot have made room for another.
  struct Seen : PendingAwait {
    uint64_t awaited = 0;
    uint8_t generation = 0;
  };
  using SeenByAddress = std::unordered_map<uint64_t, Seen>;

  bool look_at(const GcRegion& region, ObjectWalker& walker, SeenByAddress& found);
  uint64_t awaited_by(uint64_t object);
  const std::vector<uint32_t>& awaiter_offsets(uint64_t machine);
  StackId stack_of(uint64_t object, uint64_t awaited);

  Channel& channel_;
  LogicalStacks& logical_;
  ManagedState& state_;
  const GcState& gc_;
  HeapTypes types_;
  ObjectReader objects_;
  std::vector<bool> is_async_;  // By TypeIndex.
  std::unordered_map<uint64_t, std::vector<uint32_t>> awaiter_offsets_;
  std::unordered_set<uint64_t> awaiters_;  // Of this look: those that another leads to.
  SeenByAddress seen_;
  GcMoment seen_at_;
};

}  // namespace clrprobe
