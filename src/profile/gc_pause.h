#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace clrprobe {

struct Collection {
  std::optional<uint32_t> number;  // GC.CollectionCount(0) once it has started.
  uint32_t generation = 0;
  bool is_background = false;
  std::string reason;
};

// In bytes, free space between objects included. Generation 0 has just been emptied.
struct HeapSizes {
  uint64_t generation1 = 0;
  uint64_t generation2 = 0;
  uint64_t large = 0;
  uint64_t pinned = 0;

  uint64_t total() const { return generation1 + generation2 + large + pinned; }
};

// From the moment the GC asks threads to stop until it lets them go.
struct GcPause {
  uint64_t start_unix_ns = 0;
  uint64_t duration_ns = 0;
  // Those that began in it. A background collection may begin together with a young one.
  std::vector<Collection> collections;
  // With none: the background collection that needed this second pause, if one was seen to begin.
  std::optional<Collection> continues;
  // For an induced collection, from the leaf up.
  std::vector<std::string> requester;
  // Just after it, if they were read before the next collection began.
  std::optional<HeapSizes> heap;
};

}  // namespace clrprobe
