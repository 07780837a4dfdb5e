#pragma once

#include <unordered_map>

#include "kernel/probe.h"
#include "profile/profile.h"
#include "stacks/reuse.h"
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
// samples, and is "[replaced type]" where it may have been.
class TypeCache {
 public:
  TypeCache(Symbolizer& symbolizer, ReuseWatch& reuse, StackTable& table)
      : symbolizer_(symbolizer), reuse_(reuse), table_(table) {}

  CachedType at(uint64_t handle, const Sample& sample);
  CachedType unknown();
  // The stack with the type as its leaf. A continuation is named after the method that it will resume.
  StackId push(StackId allocator, const CachedType& type);
  bool has_met_transient() const { return has_met_transient_; }
  // For a new table.
  void clear() { types_.clear(); }

 private:
  struct Entry {
    CachedType type;
    bool is_permanent = false;
    uint64_t first_read_ns = 0;  // Of this type at this handle.
    Moment last_read;
  };

  void read(uint64_t handle, Entry& entry);

  Symbolizer& symbolizer_;
  ReuseWatch& reuse_;
  StackTable& table_;
  std::unordered_map<uint64_t, Entry> types_;
  bool has_met_transient_ = false;
};

}  // namespace clrprobe
