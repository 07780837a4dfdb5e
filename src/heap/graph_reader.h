#pragma once

#include <functional>
#include <optional>

#include "base/copied_memory.h"
#include "heap/late_objects.h"
#include "heap/positions.h"

namespace clrprobe {

// What holds objects, at one moment.
struct RootSet {
  struct Reference {
    uint32_t root = 0;
    uint64_t address = 0;
    bool may_be_stale = false;  // A word of a stack: it may point into an object, or be a mere number.
  };

  // The first is that of the frozen objects, which need no references here.
  std::vector<Root> roots{{{"[frozen objects]", FrameKind::Marker}, RootRank::Runtime}};
  std::vector<Reference> references;
  std::vector<std::pair<uint64_t, uint64_t>> dependents;  // Key and value.
};

struct GraphSources {
  // These two are called between the same two collections as the young generations are read; the third just
  // after.
  std::function<RootSet()> read_roots;
  std::function<std::vector<uint64_t>()> read_watched_addresses;
  std::function<void(RootSet&)> add_slow_roots;
};

struct GraphReading {
  HeapGraph graph;
  HeapCensus census;
  std::vector<NodeId> watched;  // For each watched address, its object or no_node.
  uint64_t damaged_words = 0;
};

// Reads the graph of a program that runs on. Young objects move at each collection, so they are read first
// and at once, with the roots and with the old slots that may point at them. Old ones stay put, and are read
// at leisure.
class GraphReader {
 public:
  GraphReader(const Memory& memory, const GcState& gc, HeapTypes& types, const HeapCensus& expected,
              uint64_t max_bytes)
      : memory_(memory), gc_(gc), types_(types), expected_(expected), max_bytes_(max_bytes) {}

  // Nothing if collections kept getting in the way. `after_reading` is called when the target is needed no
  // more.
  std::optional<GraphReading> read(const GraphSources& sources, const std::function<void()>& after_reading);

  // The most memory that reading and tracing will take.
  static uint64_t bytes_needed(const HeapCensus& census);

 private:
  bool read_young(const GraphSources& sources, CopiedMemory& copy, int copy_rounds);
  bool copy_young(CopiedMemory& copy, int rounds, uint64_t max_bytes);
  bool young_regions_have_stayed() const;
  void note_old_slots(const GcRegion& region);
  bool read_old();
  void add_objects(const Memory& memory, const GcRegion& region, bool trusts_young_addresses);
  void follow_late_edges();
  void link();

  const Memory& memory_;
  const GcState& gc_;
  HeapTypes& types_;
  const HeapCensus& expected_;
  uint64_t max_bytes_;

  // Of the present attempt.
  GcMoment moment_;
  std::vector<GcRegion> regions_;  // In the order in which their objects are added.
  std::vector<GcRegion> copied_regions_;
  std::optional<Positions> positions_;
  std::optional<ObjectWalker> walker_;
  std::optional<LateObjects> late_;
  std::vector<std::pair<size_t, uint64_t>> late_edges_;  // With their addresses; of the region at hand.
  RootSet roots_;
  std::vector<uint64_t> watched_;
  std::vector<std::pair<uint64_t, uint64_t>> old_slots_;  // By address, with what they held.
  size_t next_old_slot_ = 0;
  size_t spare_cards_ = 0;  // Clean ones that may still be read with the marked.
  GraphReading reading_;
};

}  // namespace clrprobe
