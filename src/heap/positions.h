#pragma once

#include <algorithm>
#include <cstdint>
#include <vector>

#include "heap/heap_graph.h"

namespace clrprobe {

// Numbers the words of the regions through, in the order in which they are read, so that a reference takes
// four bytes and can be noted before its object has been seen.
class Positions {
 public:
  static constexpr uint32_t none = UINT32_MAX;

  explicit Positions(const std::vector<GcRegion>& in_reading_order) { append(in_reading_order); }
  // Throws HeapLimit for 32 GB or more in all.
  void append(const std::vector<GcRegion>& in_reading_order);

  struct Place {
    uint32_t position = none;
    bool is_young = false;
  };
  Place place_of(uint64_t address) {
    if (address - latest_.start >= latest_.bytes && !find_span(address)) return {};
    return {static_cast<uint32_t>(latest_.first_position + (address - latest_.start) / 8), latest_.is_young};
  }

  // Objects come by rising position, and then index() is called once.
  void reserve(size_t objects) { starts_.reserve(objects); }
  void add_object(uint32_t position) { starts_.push_back(position); }
  void index();
  // The last object that starts at or before the position.
  NodeId object_before(uint32_t position) const;
  NodeId object_at(uint32_t position) const {
    const NodeId object = object_before(position);
    return object != no_node && starts_[object] == position ? object : no_node;
  }
  uint32_t start_of(NodeId object) const { return starts_[object]; }

 private:
  struct Span {
    uint64_t start = 0;
    uint64_t bytes = 0;
    uint64_t first_position = 0;
    bool is_young = false;
  };

  bool find_span(uint64_t address);

  std::vector<Span> spans_;  // By address.
  Span latest_;
  uint64_t count_ = 0;
  std::vector<uint32_t> starts_;
  uint32_t bucket_shift_ = 0;
  std::vector<NodeId> first_in_bucket_;
};

}  // namespace clrprobe
