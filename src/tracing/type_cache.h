#pragma once

#include <unordered_map>

#include "profile/profile.h"
#include "symbols/symbolizer.h"

namespace clrprobe {

struct CachedType {
  FrameId frame = 0;  // "[unknown type]" if the handle has no name.
  bool known = false;
  uint32_t base_size = 0;
  uint32_t component_size = 0;
  bool is_continuation = false;
};

// Remembers types by handle. A collectible type's handle may be reused, so it is read again for newer
// samples.
class TypeCache {
 public:
  TypeCache(Symbolizer& symbolizer, Profile& profile) : symbolizer_(symbolizer), profile_(profile) {}

  CachedType at(uint64_t handle, uint64_t time_ns);
  CachedType unknown();
  // The stack with the type as its leaf. A continuation is named after the method that it will resume.
  StackId push(StackId allocator, const CachedType& type);
  // For a new profile.
  void clear() { types_.clear(); }

 private:
  struct Entry {
    CachedType type;
    uint64_t valid_until_ns = 0;
  };

  Symbolizer& symbolizer_;
  Profile& profile_;
  std::unordered_map<uint64_t, Entry> types_;
};

}  // namespace clrprobe
