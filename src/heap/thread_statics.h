#pragma once

#include <vector>

#include "runtime/naming/managed_state.h"

namespace clrprobe {

// Where each thread keeps the thread statics of a type.
class ThreadStatics {
 public:
  ThreadStatics(const RuntimeMemory& runtime, const RuntimeAnchors& anchors);

  // Threads come and go, and a collection moves their arrays, so this belongs with each reading of the roots.
  // The first call is slow. Up to .NET 8 it needs the index of a module that has thread statics in use.
  void find_threads(uint64_t module_index);

  // A base for the fields' offsets, and from .NET 9 the object that it is, for each thread that has one. The
  // index is the type's TLSIndex from .NET 9, and before that its module's.
  std::vector<uint64_t> bases(uint64_t index) const;
  // From .NET 9 no handle holds these: each thread's array of the objects that hold its statics.
  std::vector<uint64_t> holders() const;

 private:
  void find_by_descriptor();
  std::vector<uint64_t> possible_list_heads() const;
  void calibrate(uint64_t module_index);
  uint64_t statics_array(uint64_t thread_block, uint64_t module_index) const;
  bool is_array(uint64_t object) const;

  const RuntimeMemory& runtime_;
  RuntimeAnchors anchors_;
  bool has_tls_arrays_;
  // From .NET 9 each thread's ThreadLocalData; before that a place in its Thread.
  std::vector<uint64_t> threads_;
  uint64_t list_head_ = 0;  // Before .NET 9: the place that points at the first thread.
  std::optional<uint32_t> block_offset_;
};

}  // namespace clrprobe
