#include "heap/loaded_types.h"

#include <algorithm>
#include <set>

#include "runtime/naming/fields.h"

namespace clrprobe {
namespace {

constexpr uint64_t max_scanned_bytes = 512 << 20;
constexpr size_t max_candidates = 2'000'000;

// With W^X they are the writable views of one file. Without, they are committed pieces of reserved ranges.
std::vector<Mapping> loader_heaps(const std::vector<Mapping>& mappings, const HeapTypes& known,
                                  const std::vector<GcRegion>& regions) {
  // A thread's stack or an arena of malloc may happen to lie next to such a range.
  constexpr uint64_t max_unknown_piece_bytes = 4 << 20;
  std::set<const Mapping*> homes;
  for (TypeIndex type = 0; type < known.size(); ++type)
    homes.insert(find_mapping(mappings, known[type].table));
  homes.erase(nullptr);
  std::set<uint64_t> files;
  for (const Mapping* home : homes) files.insert(home->inode);
  std::set<const Mapping*> of_gc;
  for (const GcRegion& region : regions) of_gc.insert(find_mapping(mappings, region.start));

  std::vector<Mapping> heaps;
  for (size_t first = 0, end = 0; first < mappings.size(); first = end) {
    for (end = first + 1; end < mappings.size() && mappings[end - 1].end == mappings[end].start;) ++end;
    const std::span run = std::span(mappings).subspan(first, end - first);
    const bool has_home =
        std::ranges::any_of(run, [&](const Mapping& each) { return homes.contains(&each); });
    for (const Mapping& each : run) {
      const bool is_near =
          has_home && !of_gc.contains(&each) && each.end - each.start <= max_unknown_piece_bytes;
      if (homes.contains(&each) ||
          (each.writable && !each.executable && files.contains(each.inode) && (each.inode != 0 || is_near)))
        heaps.push_back(each);
    }
  }
  return heaps;
}

// Other structures may point at a type's table too, but do not have its token.
bool is_type(const RuntimeMemory& runtime, uint64_t table) {
  const auto rid_of = [&](uint64_t each) {
    return runtime.field<uint32_t>(each, runtime.layout.type_flags2) >> runtime.layout.type_rid_shift;
  };
  const uint64_t canonical = canonical_table(runtime, table);
  return canonical != 0 && (canonical == table || rid_of(canonical) == rid_of(table));
}

}  // namespace

std::vector<uint64_t> find_loaded_types(const RuntimeMemory& runtime, const std::vector<Mapping>& mappings,
                                        const HeapTypes& known, const std::vector<GcRegion>& regions) {
  constexpr size_t chunk_words = 32 << 10;
  constexpr size_t table_words = 8;
  constexpr uint32_t max_base_size = 1 << 24;
  const RuntimeLayout& layout = runtime.layout;
  const std::vector<Mapping> heaps = loader_heaps(mappings, known, regions);
  std::vector<uint64_t> tables;
  uint64_t bytes_left = max_scanned_bytes;
  size_t candidates = 0;
  for (const Mapping& heap : heaps) {
    for (uint64_t start = heap.start; start < heap.end && bytes_left >= 8 * chunk_words;
         start += 8 * chunk_words) {
      const auto words = runtime.array<uint64_t>(
          start, std::min<uint64_t>(chunk_words + table_words, (heap.end - start) / 8));
      bytes_left -= 8 * std::min(words.size(), chunk_words);
      for (size_t i = 0; i + table_words < words.size() && candidates < max_candidates; ++i) {
        // A pointer here would have a high half that no base size is.
        const uint64_t type_class = words[i + layout.type_canonical / 8];
        const uint64_t base_size = words[i] >> 32;
        if (base_size % 8 != 0 || base_size > max_base_size ||
            base_size == words[i + layout.type_module / 8] >> 32 ||
            words[i + layout.type_module / 8] >> 32 == 0 || !find_mapping(heaps, type_class))
          continue;
        ++candidates;
        if (is_type(runtime, start + 8 * i)) tables.push_back(start + 8 * i);
      }
    }
  }
  return tables;
}

}  // namespace clrprobe
