#include "runtime/naming/writable_metadata.h"

#include <algorithm>

namespace clrprobe {
namespace {

// CMiniMdRW, in md/inc/metamodelrw.h: the schema with its row counts, and later a pool for each table, a
// pointer for each table, and the pool of strings.
constexpr uint32_t importer_database = 16;
constexpr uint32_t database_row_counts = 32;
constexpr size_t database_words = 1024;
constexpr uint64_t pooled_tables = 45;
constexpr std::array<uint64_t, 3> pool_sizes = {80, 88, 96};

// StgPoolSeg, in inc/stgpool.h. A pool holds its first one.
struct PoolSegment {
  uint64_t data;
  uint64_t next;
  uint32_t capacity;
  uint32_t size;
};

// Each pool's chain of segments, end to end, at a multiple of 4 GB.
class PoolMemory : public Memory {
 public:
  explicit PoolMemory(const RuntimeMemory& runtime) : runtime_(runtime) {}

  Region add(uint64_t first_segment) {
    constexpr int max_segments = 256;
    const uint64_t start = ++pool_count_ << 32;
    uint64_t size = 0;
    for (uint64_t at = first_segment, count = 0; at != 0 && count < max_segments; ++count) {
      const auto segment = runtime_.field<PoolSegment>(at, 0);
      if (size + segment.size > UINT32_MAX) break;
      if (segment.size > 0) segments_[start + size] = Region(runtime_.memory, segment.data, segment.size);
      size += segment.size;
      at = segment.next;
    }
    return {*this, start, size};
  }

  size_t read_some(uint64_t address, std::span<uint8_t> into) const override {
    size_t done = 0;
    while (done < into.size()) {
      const auto after = segments_.upper_bound(address + done);
      if (after == segments_.begin()) break;
      const auto& [start, segment] = *std::prev(after);
      const std::vector<uint8_t> bytes = segment.bytes(address + done - start, into.size() - done);
      if (bytes.empty()) break;
      std::ranges::copy(bytes, into.subspan(done).begin());
      done += bytes.size();
    }
    return done;
  }

 private:
  const RuntimeMemory& runtime_;
  uint64_t pool_count_ = 0;
  std::map<uint64_t, Region> segments_;
};

// The pool of strings begins with the image's own, or with a copy of them.
std::optional<uint64_t> find_string_pool(const RuntimeMemory& runtime, uint64_t database,
                                         const Region& image_strings) {
  const std::vector<uint8_t> start = image_strings.bytes(0, 64);
  for (uint64_t offset = pooled_tables * pool_sizes[0]; offset < 8 * database_words; offset += 8) {
    const auto segment = runtime.field<PoolSegment>(database, offset);
    if (segment.size >= start.size() && segment.size <= segment.capacity &&
        Region(runtime.memory, segment.data, segment.size).bytes(0, start.size()) == start)
      return offset;
  }
  return std::nullopt;
}

}  // namespace

std::optional<AssemblyMetadata> read_writable_metadata(const RuntimeMemory& runtime, uint64_t module,
                                                       const AssemblyMetadata& original) {
  const RuntimeLayout& layout = runtime.layout;
  const uint64_t importer =
      runtime.pointer(runtime.pointer(module, layout.module_assembly), layout.assembly_importer);
  if (runtime.pointer(importer, layout.importer_metadata) == original.tables().address()) return std::nullopt;
  const uint64_t database = runtime.pointer(importer, importer_database);
  const auto strings_offset = find_string_pool(runtime, database, original.tables().string_heap());
  if (!strings_offset) return std::nullopt;
  const uint64_t strings = database + *strings_offset;

  for (const uint64_t pool_size : pool_sizes) {
    const auto pools = std::make_shared<PoolMemory>(runtime);
    EditedTables edits{pools, Region(*pools, 0, UINT64_MAX), pools->add(strings)};
    for (const MetadataTable table : {MetadataTable::TypeDef, MetadataTable::MethodDef,
                                      MetadataTable::NestedClass, MetadataTable::GenericParam}) {
      const auto index = static_cast<uint32_t>(table);
      const Region rows = pools->add(strings - pooled_tables * (pool_size + 8) + index * pool_size);
      edits.tables[table] = {runtime.field<uint32_t>(database, database_row_counts + 4 * index),
                             rows.address(), rows.size()};
    }
    if (auto edited = original.with_edits(edits)) return edited;
  }
  return std::nullopt;
}

}  // namespace clrprobe
