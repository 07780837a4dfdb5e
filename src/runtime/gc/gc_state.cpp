#include "runtime/gc/gc_state.h"

#include <algorithm>
#include <thread>

#include "base/clock.h"
#include "base/error.h"

namespace clrprobe {
namespace {

constexpr size_t max_heaps = 1024;
constexpr size_t max_heap_regions = 1 << 18;

// heap_segment, in gc/gcinterface.dac.h.
struct SegmentRecord {
  uint64_t allocated, committed, reserved, used, first_object, flags, next;
};

// The start of gc_mechanisms, in gc/gcpriv.h.
struct CollectionSettings {
  uint64_t index;
  int32_t condemned_generation, promotion, compaction, loh_compaction, heap_expansion, concurrent;
};

}  // namespace

GcMoment GcState::now() const {
  const bool was_collecting = memory_.field<uint8_t>(at_.in_progress_at, 0) != 0;
  const auto settings = memory_.field<CollectionSettings>(at_.settings, 0);
  return {settings.index, was_collecting || memory_.field<uint8_t>(at_.in_progress_at, 0) != 0,
          settings.condemned_generation >= 2 && !settings.concurrent};
}

GcMoment GcState::wait_for_rest() const {
  const uint64_t deadline_ns = monotonic_ns() + 60 * ns_per_second;
  for (GcMoment moment = now();; moment = now()) {
    if (!moment.is_collecting) return moment;
    if (monotonic_ns() > deadline_ns)
      throw Error("the process has been in one collection for a minute",
                  "if it is stopped or under a debugger, let it go on");
    std::this_thread::sleep_for(std::chrono::microseconds(100));
  }
}

std::vector<uint64_t> GcState::heaps() const {
  if (at_.heaps_at == 0) return {0};
  return memory_.array<uint64_t>(memory_.pointer(at_.heaps_at),
                                 std::min<size_t>(memory_.field<uint32_t>(at_.heap_count_at, 0), max_heaps));
}

void GcState::add_regions(uint64_t heap, std::vector<GcRegion>& regions) const {
  constexpr uint64_t read_only_flag = 1;
  const auto generation_at = [&](uint64_t number) {
    return heap + at_.generations + number * at_.generation_size;
  };
  const uint64_t ephemeral = memory_.pointer(heap + at_.ephemeral_segment);
  for (uint8_t generation = at_.has_regions() ? 0 : 2; generation <= pinned_generation; ++generation) {
    uint64_t segment = memory_.pointer(generation_at(generation), at_.generation_first_segment);
    while (segment != 0 && regions.size() < max_heap_regions) {
      const auto record = memory_.field<SegmentRecord>(segment, 0);
      GcRegion region{record.first_object,
                      segment == ephemeral ? memory_.pointer(heap + at_.allocated_end) : record.allocated,
                      record.reserved, generation, (record.flags & read_only_flag) != 0};
      // Without regions, the young generations are the end of one segment.
      for (uint8_t young = 0; segment == ephemeral && !at_.has_regions() && young < 2; ++young) {
        const uint64_t start = memory_.pointer(generation_at(young) + at_.generation_start);
        regions.push_back(
            {start, std::exchange(region.end, start), std::exchange(region.reserved_end, start), young});
      }
      regions.push_back(region);
      segment = record.next;
    }
  }
}

std::vector<GcRegion> GcState::regions() const {
  std::vector<GcRegion> all;
  for (const uint64_t heap : heaps()) add_regions(heap, all);
  std::ranges::sort(all, {}, [](const GcRegion& region) { return std::pair(region.start, region.end); });
  std::vector<GcRegion> sound;
  for (const GcRegion& region : all) {
    // A new segment's part for generation 2 has no room at all, and must not displace the next part.
    if (region.start == region.reserved_end) continue;
    if (region.start != 0 && region.start % 8 == 0 && region.start <= region.end &&
        region.end <= region.reserved_end && region.reserved_end >> 57 == 0 &&
        (sound.empty() || (sound.back().end <= region.start && sound.back().start < region.start)))
      sound.push_back(region);
  }
  return sound;
}

std::optional<GenerationSizes> GcState::generation_sizes() const {
  const GcMoment moment = now();
  if (moment.is_collecting) return std::nullopt;
  GenerationSizes sizes{};
  for (const GcRegion& region : regions()) {
    if (!region.is_frozen) sizes.at(region.generation) += region.end - region.start;
  }
  return now() == moment ? std::optional(sizes) : std::nullopt;
}

GcTables GcState::tables() const {
  // card_table_info, in gc/gc.cpp. g_card_table is shifted so that an address indexes it, by 8 KB a word.
  constexpr uint64_t header_bytes = 0x40;
  const uint64_t header = at_.bookkeeping_at ? memory_.pointer(at_.bookkeeping_at)
                                             : memory_.pointer(at_.card_table_at) +
                                                   (memory_.pointer(at_.lowest_at) >> 13) * 4 - header_bytes;
  const auto words = memory_.field<std::array<uint64_t, 5>>(header + at_.header_lowest, 0);
  return {words[0], words[1], header + header_bytes, words[2], words[4]};
}

std::vector<uint64_t> GcState::finalizable_objects() const {
  // CFinalize::m_FillPointers: after five generations come the two lists of those that are ready.
  constexpr uint32_t ready_start = 4 * 8;
  constexpr uint32_t ready_end = 6 * 8;
  constexpr size_t max_objects = 1 << 25;
  std::vector<uint64_t> objects;
  for (const uint64_t heap : heaps()) {
    const uint64_t queue = memory_.pointer(heap + at_.finalize_queue);
    const uint64_t start = memory_.pointer(queue, ready_start);
    const uint64_t count = (memory_.pointer(queue, ready_end) - start) / 8;
    if (count > max_objects - objects.size()) continue;
    const auto more = memory_.array<uint64_t>(start, count);
    objects.insert(objects.end(), more.begin(), more.end());
  }
  return objects;
}

}  // namespace clrprobe
