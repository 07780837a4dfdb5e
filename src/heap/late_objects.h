#pragma once

#include <functional>
#include <vector>

#include "base/copied_memory.h"
#include "heap/positions.h"

namespace clrprobe {

// Objects that were made after the regions were listed, but are held by what is read. They have often taken
// the place of others, so a structure whose parts are replaced all the time would seem to shrink without
// them.
class LateObjects {
 public:
  LateObjects(const Memory& memory, HeapTypes& types) : memory_(memory), types_(types) {}

  // Copies the objects and the late ones that they hold, and gives them positions if they `have_stayed`.
  void fetch(std::vector<uint64_t> addresses, Positions& positions, const std::function<bool()>& have_stayed);

  const Memory& copy() const { return copy_; }
  // One for each object, in the order of their positions.
  const std::vector<GcRegion>& regions() const { return regions_; }

  static constexpr size_t max_objects = 32768;
  static constexpr uint64_t max_bytes = 16 << 20;

 private:
  uint64_t size_at(uint64_t address);

  const Memory& memory_;
  HeapTypes& types_;
  CopiedMemory copy_;
  std::vector<GcRegion> regions_;
  size_t tries_ = 0;
};

}  // namespace clrprobe
