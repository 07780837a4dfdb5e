#pragma once

#include <vector>

#include "heap/graph_reader.h"
#include "heap/heap_names.h"
#include "heap/thread_statics.h"

namespace clrprobe {

// The static fields that can hold objects. The runtime keeps them in arrays of its own, which say nothing of
// whose they are.
class Statics {
 public:
  // It needs every loaded type, since a static class has no objects that would lead to it.
  Statics(ManagedState& state, const RuntimeAnchors& anchors, const std::vector<uint64_t>& tables,
          const std::vector<GcRegion>& regions);

  // Adds a root for each, and references for their present values.
  void add_roots(RootSet& roots);

 private:
  struct Slot {
    uint32_t offset = 0;
    Root root;
  };
  // The slots of one type, from one base.
  struct Block {
    uint64_t base_at = 0;
    uint64_t thread_index = 0;  // Of thread statics, in place of base_at; see ThreadStatics.
    std::vector<Slot> slots;
  };

  void add_type(uint64_t table);
  uint64_t base_variable_of(uint64_t table);
  void find_domain_offset();
  void find_threads();

  ManagedState& state_;
  int major_;
  std::vector<GcRegion> regions_;
  uint32_t domain_offset_ = 0;  // Up to .NET 8: where a Module points at its DomainLocalModule.
  size_t slot_count_ = 0;
  std::vector<Block> blocks_;
  std::vector<Block> thread_blocks_;
  ThreadStatics thread_statics_;
};

}  // namespace clrprobe
