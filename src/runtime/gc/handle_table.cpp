#include "runtime/gc/handle_table.h"

#include <optional>
#include <set>

namespace clrprobe {
namespace {

// TableSegment, in gc/handletablepriv.h.
constexpr uint64_t segment_alignment = 0x10000;
constexpr size_t blocks_per_segment = 120;
constexpr size_t handles_per_block = 64;
constexpr uint32_t block_types_offset = 0x618;
constexpr uint32_t block_data_offset = 0x690;
constexpr uint32_t handles_offset = 0x1000;

constexpr size_t max_handle_segments = 4096;
constexpr size_t max_tables = 2048;

std::optional<GcHandle::Kind> kind_of_block(uint8_t type) {
  switch (type) {
    case 2:  // Strong.
    case 5:  // Reference-counted, for COM.
    case 8:  // SizedReference.
      return GcHandle::Kind::Strong;
    case 3:
    case 7:  // For overlapped I/O.
      return GcHandle::Kind::Pinned;
    case 6:
      return GcHandle::Kind::Dependent;
    default:
      return std::nullopt;
  }
}

// The table's first segment, and where a segment points at the next; that is just before where it points at
// its table. Both offsets differ by version.
std::optional<std::pair<uint64_t, uint32_t>> first_segment_of(const RuntimeMemory& memory, uint64_t table) {
  constexpr size_t table_words = 32;
  for (const uint64_t segment : memory.array<uint64_t>(table, table_words)) {
    if (segment == 0 || segment % segment_alignment != 0) continue;
    for (uint32_t offset = 0x7c0; offset < 0x7f0; offset += 2) {
      if (memory.pointer(segment, offset) == table) return std::pair(segment, offset - 8);
    }
  }
  return std::nullopt;
}

void add_handles(const RuntimeMemory& memory, uint64_t segment, std::vector<GcHandle>& handles) {
  using Bytes120 = std::array<uint8_t, blocks_per_segment>;
  using Block = std::array<uint64_t, handles_per_block>;
  const auto types = memory.field<Bytes120>(segment, block_types_offset);
  const auto block_at = [segment](size_t block) { return segment + handles_offset + block * sizeof(Block); };
  for (size_t block = 0; block < blocks_per_segment; ++block) {
    const auto kind = kind_of_block(types[block]);
    if (!kind) continue;
    const auto objects = memory.field<Block>(block_at(block), 0);
    const auto data =
        kind == GcHandle::Kind::Dependent
            ? memory.field<Block>(block_at(memory.field<uint8_t>(segment + block, block_data_offset)), 0)
            : Block();
    for (size_t i = 0; i < handles_per_block; ++i) {
      if (objects[i] != 0) handles.push_back({block_at(block) + 8 * i, objects[i], data[i], *kind});
    }
  }
}

}  // namespace

std::vector<GcHandle> read_handles(const RuntimeMemory& memory, uint64_t map,
                                   bool has_table_for_each_processor) {
  // There is one bucket for each AppDomain, and so one.
  const uint64_t tables = memory.pointer(memory.pointer(memory.pointer(map)));
  std::vector<GcHandle> handles;
  std::set<uint64_t> seen;
  for (const uint64_t table : memory.array<uint64_t>(tables, has_table_for_each_processor ? max_tables : 1)) {
    const auto first = first_segment_of(memory, table);
    if (!first) break;
    for (uint64_t segment = first->first;
         segment != 0 && seen.size() < max_handle_segments && seen.insert(segment).second;
         segment = memory.pointer(segment, first->second))
      add_handles(memory, segment, handles);
  }
  return handles;
}

}  // namespace clrprobe
