#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "binary/value_flow.h"
#include "runtime/runtime.h"

namespace clrprobe {

// Each thread allocates from a context of its own, which also counts its bytes.
struct ThreadContexts {
  std::optional<TracedValue> location;
  std::vector<uint64_t> ends;  // Functions of the runtime's file in which a thread gives its context up.
};

// The live GC heap object, found in the process and recognised by what its methods do.
class GcHeap {
 public:
  explicit GcHeap(const Runtime& runtime);

  // The file that holds the GC in use: the runtime's own, or a standalone one such as libclrgc.so.
  const ElfModule& module() const { return standalone_ ? *standalone_ : runtime_.module(); }
  // GCHeap::Alloc(this, context, size, flags), which runs whenever an object does not fit its thread's
  // context.
  std::optional<Function> alloc_method() const;
  ThreadContexts thread_contexts() const;
  // The first global of the GC's file that a method reads, given by how many slots it lies before Alloc.
  std::optional<uint64_t> variable_read_by(size_t slots_before_alloc) const;
  // SyncBlockCache::GCWeakPtrScan, in the runtime's file. One thread calls it, with the program suspended,
  // when marking is done and again while a compacting collection relocates.
  std::optional<uint64_t> weak_scan_function() const;
  // Places at or near the ends of Alloc, each with the register that holds the new object there.
  std::vector<std::pair<uint64_t, Register>> alloc_exits() const;
  // Where each thread keeps the handle of the type that it is allocating.
  std::optional<TracedValue> type_being_allocated() const;

 private:
  std::vector<uint64_t> method_table(uint64_t address) const;

  const Runtime& runtime_;
  std::unique_ptr<ElfModule> standalone_;
  std::vector<uint64_t> globals_;  // Those of the runtime's file that point at the heap.
  std::vector<uint64_t> methods_;
  std::optional<size_t> alloc_slot_;
};

}  // namespace clrprobe
