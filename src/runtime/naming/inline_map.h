#pragma once

#include <set>
#include <span>
#include <unordered_map>
#include <vector>

#include "runtime/naming/managed_state.h"

namespace clrprobe {

// Which methods the JIT has inlined into which, at any depth and in any of their compilations. The runtime
// keeps that in each inlinee's Module, for profilers that recompile (vm/inlinetracking.h), and never removes
// an entry.
class InlineMap {
 public:
  // Reads the maps of these modules, and of all that have precompiled code.
  void read(ManagedState& state, std::set<uint64_t> modules);

  // By MethodDesc.
  std::span<const uint64_t> inlinees_of(uint64_t method) const;
  // Whether code that is never freed had been compiled at that address by the last reading.
  bool covers(uint64_t address) const;

 private:
  void find_offsets(const RuntimeMemory& runtime, uint64_t core_library);
  std::vector<uint64_t> entries_at(const RuntimeMemory& runtime, uint64_t table) const;

  uint32_t map_offset_ = RuntimeLayout::absent;
  uint32_t table_offset_ = 0;
  std::vector<std::pair<uint64_t, uint64_t>> compiled_;
  std::unordered_map<uint64_t, std::vector<uint64_t>> inlinees_;
};

}  // namespace clrprobe
