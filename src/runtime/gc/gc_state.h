#pragma once

#include <array>
#include <optional>
#include <vector>

#include "runtime/gc/gc_addresses.h"
#include "runtime/naming/runtime_memory.h"

namespace clrprobe {

inline constexpr uint8_t large_generation = 3;
inline constexpr uint8_t pinned_generation = 4;

// In bytes, free space between objects included.
using GenerationSizes = std::array<uint64_t, pinned_generation + 1>;

// Objects lie side by side from start to end, with zeros where a thread has yet to use its context.
struct GcRegion {
  uint64_t start = 0;
  uint64_t end = 0;
  uint64_t reserved_end = 0;
  uint8_t generation = 0;
  bool is_frozen = false;  // Literals and the like, which are never collected.

  bool is_young() const { return generation < 2; }
};

struct GcMoment {
  uint64_t index = 0;  // It goes back to a background collection's own after each that comes in between.
  bool is_collecting = false;
  bool may_move_old_objects = false;  // Of the latest collection.

  bool operator==(const GcMoment&) const = default;
};

// Each covers the addresses from `lowest` on.
struct GcTables {
  uint64_t lowest = 0;
  uint64_t highest = 0;
  uint64_t cards = 0;  // A byte for each card_bytes; not 0 where an old object may point at a young one.
  uint64_t bricks = 0;
  uint64_t marks = 0;
};
inline constexpr uint64_t card_bytes = 2048;

// Reads the GC's state as it is now. The target runs on, so a reading counts only if now() is the same before
// and after it.
class GcState {
 public:
  GcState(const Memory& memory, const GcAddresses& addresses) : memory_{memory}, at_(addresses) {}

  GcMoment now() const;
  // Until no collection holds the program. Throws if one does for a minute.
  GcMoment wait_for_rest() const;
  std::vector<uint64_t> heaps() const;
  // By address; none overlaps another.
  std::vector<GcRegion> regions() const;
  // Nothing if a collection got in the way.
  std::optional<GenerationSizes> generation_sizes() const;
  GcTables tables() const;
  // The objects that wait for their finalizers to run.
  std::vector<uint64_t> finalizable_objects() const;

  const GcAddresses& addresses() const { return at_; }

 private:
  void add_regions(uint64_t heap, std::vector<GcRegion>& regions) const;

  RuntimeMemory memory_;
  GcAddresses at_;
};

}  // namespace clrprobe
