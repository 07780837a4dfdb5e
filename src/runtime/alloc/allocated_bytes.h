#pragma once

#include <optional>
#include <vector>

#include "runtime/alloc/gc_heap.h"

namespace clrprobe {

struct AllocatedBytes {
  uint64_t small = 0;
  uint64_t large = 0;  // The large and the pinned heap.
};

// The GC's own running totals, behind GC.GetTotalAllocatedBytes. Reading them costs the target nothing.
class AllocationCounter {
 public:
  // Nothing on 2.1, which keeps no totals, or if GCHeap::GetTotalAllocatedBytes is not recognised.
  static std::optional<AllocationCounter> find(const Runtime& runtime, const GcHeap& heap);

  // Counted from find(). It stands still once the process is gone.
  AllocatedBytes read();

 private:
  // Server GC: the address of the array of heaps and of their number.
  struct HeapList {
    uint64_t array = 0;
    uint64_t count = 0;
  };

  explicit AllocationCounter(const Memory& memory) : memory_(&memory) {}
  static std::optional<AllocationCounter> from_method(const Memory& memory, const ElfModule& module,
                                                      const Function& method);
  void find_new_heaps();

  const Memory* memory_;
  std::optional<HeapList> heap_list_;
  // Of the pair of totals, from each entry of heaps_; for workstation GC the one entry is the load bias.
  uint64_t small_offset_ = 0;
  uint64_t large_offset_ = 0;
  std::vector<uint64_t> heaps_;
  std::optional<AllocatedBytes> first_;
  AllocatedBytes latest_;
};

}  // namespace clrprobe
