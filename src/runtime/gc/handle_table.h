#pragma once

#include <vector>

#include "runtime/naming/runtime_memory.h"

namespace clrprobe {

struct GcHandle {
  enum class Kind : uint8_t { Strong, Pinned, Dependent };

  uint64_t address = 0;
  uint64_t object = 0;
  uint64_t dependent = 0;  // It lives for as long as `object` does.
  Kind kind = Kind::Strong;
};

// The handles that keep objects alive. `map` is g_HandleTableMap (gc/objecthandle.h).
std::vector<GcHandle> read_handles(const RuntimeMemory& memory, uint64_t map,
                                   bool has_table_for_each_processor);

}  // namespace clrprobe
