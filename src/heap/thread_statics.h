#pragma once

#include <vector>

#include "runtime/naming/managed_state.h"

namespace clrprobe {

// Where each thread keeps the thread statics of a type.
class ThreadStatics {
 public:
  ThreadStatics(const RuntimeMemory& runtime, const RuntimeAnchors& anchors);

  // Up to .NET 8: tells which list is that of the threads, and where a Thread points at its tables, by a
  // module that has thread statics in use.
  void calibrate(uint64_t module_index);

  // A base for the fields' offsets, and from .NET 9 the object that it is, for each thread that has one. The
  // index is the type's TLSIndex from .NET 9, and before that its module's.
  std::vector<uint64_t> bases(uint64_t index) const;
  // From .NET 9 no handle holds these: each thread's array of the objects that hold its statics.
  std::vector<uint64_t> holders() const;

 private:
  void find_by_descriptor();
  void find_thread_lists(const RuntimeAnchors& anchors);
  uint64_t statics_array(uint64_t thread_block, uint64_t module_index) const;
  bool is_array(uint64_t object) const;

  const RuntimeMemory& runtime_;
  bool has_tls_arrays_;
  // From .NET 9 each thread's ThreadLocalData; before that a place in its Thread.
  std::vector<uint64_t> threads_;
  std::vector<std::vector<uint64_t>> lists_;  // Before .NET 9: what may be that of the threads.
  std::optional<uint32_t> block_offset_;
};

}  // namespace clrprobe
